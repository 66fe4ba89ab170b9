//! The shell tool, in the real sandbox.

use libtest_mimic::{Arguments, Trial};
use muster_guard::{Access, Sandbox};
use muster_tools::{Folder, TOOLS};
use serde_json::{Value, json};

fn main() {
    muster_guard::become_launcher_if_asked();
    let tests: [(&str, fn()); 3] = [
        ("success_gives_the_output", success_gives_the_output),
        ("failure_gives_the_output_and_the_exit_code", failure_gives_the_output_and_the_exit_code),
        ("a_time_out_says_how_to_get_longer", a_time_out_says_how_to_get_longer),
    ];
    let trial = |(name, test): (&str, fn())| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    libtest_mimic::run(&Arguments::from_args(), tests.map(trial).into()).exit();
}

#[tokio::main(flavor = "current_thread")]
async fn shell(arguments: Value) -> Result<String, String> {
    let (workspace, temp) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(workspace.path().join("note"), "from the workspace\n").unwrap();
    let sandbox = Sandbox {
        workspace: workspace.path().into(),
        temp: temp.path().into(),
        readable: Vec::new(),
        cache: None,
        hidden: Vec::new(),
        access: Access::Confined,
    };
    let tool = TOOLS.iter().find(|tool| tool.spec.name == "shell").unwrap();
    tool.run(&Folder::open(sandbox).unwrap(), &arguments.to_string()).await
}

fn success_gives_the_output() {
    assert_eq!(shell(json!({"command": "cat note"})).unwrap(), "from the workspace\n");
    assert_eq!(shell(json!({"command": "true", "timeout_seconds": u64::MAX})).unwrap(), "[exit code 0, no output]");
}

fn failure_gives_the_output_and_the_exit_code() {
    assert_eq!(shell(json!({"command": "printf broken >&2; exit 3"})).unwrap_err(), "broken\n[exit code 3]");
}

fn a_time_out_says_how_to_get_longer() {
    let error = shell(json!({"command": "sleep 600", "timeout_seconds": 1})).unwrap_err();
    assert!(error.contains("timed out after 1 s") && error.contains("timeout_seconds"), "{error}");
}
