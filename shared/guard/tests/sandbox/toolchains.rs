//! Ordinary tools work inside.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use muster_guard::Access;

use crate::world::{World, write};

crate::cases![
    cargo_tests_offline_from_a_read_only_cache,
    python_runs_servers_and_pools,
    git_commits,
    the_users_tools_run_but_not_their_credentials,
];

/// Gives a case this machine's toolchains. A case run as another user may not reach them, and gets a copy of Rust.
pub fn offer(process: &mut Command, root: &Path, case_of_other_user: Option<&str>) {
    let mut path = vec![root.join("user/.local/bin"), root.join("user/.cargo/bin")];
    if case_of_other_user.is_some_and(|case| case.starts_with("cargo")) {
        let copy = r#"from=$(rustc --print sysroot); mkdir "$1"; cp -al "$from/bin" "$from/lib" "$1" 2>&- ||
            cp -a "$from/bin" "$from/lib" "$1""#;
        assert!(Command::new("sh").args(["-c", copy, "sh"]).arg(root.join("rust")).status().unwrap().success());
        path.push(root.join("rust/bin"));
    }
    path.extend(env::split_paths(&env::var_os("PATH").unwrap()));
    process.env("PATH", env::join_paths(path).unwrap());
    for (name, usual) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        process.env(name, env::var_os(name).map_or_else(|| env::home_dir().unwrap().join(usual), PathBuf::from));
    }
}

fn cargo_tests_offline_from_a_read_only_cache(mut world: World) {
    let manifest = |name| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    write(world.user.join(".cargo/config.toml"), "[env]\nGREETING = 'hello'");
    write(world.workspace("upstream/Cargo.toml"), &manifest("answer"));
    write(world.workspace("upstream/src/lib.rs"), "pub const ANSWER: u8 = 42;");
    let dependency = format!("[dependencies]\nanswer.git = 'file://{}'", world.workspace("upstream").display());
    write(world.workspace("app/Cargo.toml"), &(manifest("app") + &dependency));
    write(
        world.workspace("app/src/lib.rs"),
        r#"#[test] fn serves() {
            let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
            assert_eq!((answer::ANSWER, env!("GREETING")), (42, "hello"));
        }"#,
    );
    world.sandbox.access = Access::Setup;
    world.ok(&format!("cd upstream; {COMMIT}; cd ../app; cargo fetch; rm -rf ../upstream"));
    world.sandbox.access = Access::Confined;
    assert!(world.ok("cd app; cargo test --lib").contains("1 passed"));
}

fn python_runs_servers_and_pools(world: World) {
    world.python(
        "
        import asyncio, getpass, multiprocessing, shutil, sqlite3, ssl, tempfile
        async def talk():
            server = await asyncio.start_server(lambda _, writer: writer.write(b'hello'), '127.0.0.1', 0)
            reader, _ = await asyncio.open_connection('localhost', server.sockets[0].getsockname()[1])
            assert await reader.readexactly(5) == b'hello'
        if __name__ == '__main__':
            asyncio.run(talk())
            with multiprocessing.get_context('forkserver').Pool(1) as pool:
                assert pool.map(abs, [-1]) == [1]
            shutil.copy2(__file__, tempfile.mkdtemp())
            sqlite3.connect('db').execute('create table t (x)')
        ",
    );
}

const COMMIT: &str = "git init -q; git add .; git -c user.name=Test -c user.email=test@example.com commit -qm First";

fn git_commits(world: World) {
    assert_eq!(world.ok(&format!("echo > file; {COMMIT}; git gc -q; git log --format=%s")), "First\n");
}

fn the_users_tools_run_but_not_their_credentials(world: World) {
    let script = |path: PathBuf, body| {
        write(&path, &format!("#!/bin/sh\n{body}"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    };
    script(world.user.join(".local/bin/tool"), r#"cat "${0%/*}/../lib/data""#);
    script(world.user.join(".cargo/bin/shim"), r#"cat "$NVM_DIR/version""#);
    write(world.user.join(".local/lib/data"), "data ");
    write(world.user.join(".nvm/version"), "version");
    assert_eq!(world.ok("tool; shim"), "data version");
    assert_eq!(world.ok(r#"cat "$PYTHONUSERBASE/lib/data""#), "data ");
    assert_eq!(world.ok(&format!("cat {}", write(world.user.join(".tool-versions"), "nodejs 22"))), "nodejs 22");

    for file in [".cargo/credentials.toml", ".cargo/config.toml", ".local/share/keyrings/login", ".npmrc"] {
        world.denied(&format!("cat {}", write(world.user.join(file), "[registries.own]\ntoken = 'secret'")));
    }
    for bin in ["node_modules/.bin", ".venv/bin"] {
        script(world.workspace(bin).join("tool"), r#"echo "$0""#);
        assert!(world.ok("tool").contains(bin));
    }
}
