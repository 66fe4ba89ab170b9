use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use muster_git::{Mirror, Mirrors, Workspace};
use muster_protocol::Oid;

const NOBODY: u32 = 65534;

/// Runs the test again in a process with a home and an environment of its own, since the git that talks to an origin
/// inherits both. Root could read any file, so there it runs as nobody.
pub fn isolated(test: impl Future<Output = ()> + Send) {
    isolated_with(&[], test);
}

pub fn isolated_with(variables: &[(&str, &str)], test: impl Future<Output = ()> + Send) {
    if std::env::var_os("MUSTER_GIT_TEST").is_some() {
        return tokio::runtime::Runtime::new().unwrap().block_on(test);
    }
    let home = tempfile::Builder::new().prefix("café home ").tempdir().unwrap();
    let as_root = fs::metadata(home.path()).is_ok_and(|home| std::os::unix::fs::MetadataExt::uid(&home) == 0);
    // The link reaches this program even where its folder is closed to other users.
    let mut command = Command::new(if as_root { "/proc/self/exe".into() } else { std::env::current_exe().unwrap() });
    if as_root {
        std::os::unix::fs::chown(home.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    let output = command
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .current_dir(home.path())
        .env_clear()
        .env("MUSTER_GIT_TEST", "1")
        .env("PATH", format!("{}/bin:{}", home.path().display(), std::env::var("PATH").unwrap()))
        .env("HOME", home.path().canonicalize().unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        // Stands in for ssh, so that `remote` URLs are served from this machine with no connection.
        .env("GIT_SSH_COMMAND", "serve() { sh -c \"$2\"; }; serve")
        .env("GIT_SSH_VARIANT", "simple")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
}

pub fn home() -> PathBuf {
    std::env::home_dir().unwrap()
}

/// Runs a script as the user would, and returns what it prints.
#[track_caller]
pub fn sh(folder: &Path, script: &str) -> String {
    let prelude = "git() { command git -c user.name=Test -c user.email=test@localhost -c init.defaultBranch=main \
        -c protocol.file.allow=always \"$@\"; }\ncommit() { git add -A; git commit -qm change; }\n";
    let mut command = Command::new("/bin/sh");
    command.args(["-ec", &format!("{prelude}{script}")]).current_dir(folder).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

/// A repo whose first commit holds what the script makes.
#[track_caller]
pub fn repo(name: &str, script: &str) -> PathBuf {
    let folder = home().join(name);
    fs::create_dir_all(&folder).unwrap();
    sh(&folder, &format!("git init -q\n{script}\ncommit"));
    folder
}

pub fn head(repo: &Path) -> Oid {
    Oid(sh(repo, "git rev-parse HEAD"))
}

pub fn remote(repo: &Path) -> String {
    format!("localhost:{}", repo.display())
}

pub fn mirrors() -> Mirrors {
    Mirrors::new(home().join("mirrors"))
}

pub async fn mirror(origin: &Path) -> Mirror {
    mirrors().open(origin.to_str().unwrap()).await.unwrap()
}

pub async fn empty(mirror: Option<&Mirror>) -> Workspace {
    static MADE: AtomicU32 = AtomicU32::new(0);
    let folder = home().join(format!("runs/{}", MADE.fetch_add(1, Ordering::Relaxed)));
    Workspace::create(folder, mirror.cloned()).await.unwrap()
}

/// A workspace at the origin's `HEAD`.
pub async fn start(mirror: &Mirror) -> (Workspace, Oid) {
    let base = mirror.base(None).await.unwrap().commit;
    let workspace = empty(Some(mirror)).await;
    workspace.checkout(&base).await.unwrap();
    (workspace, base)
}

/// Runs the script in a new workspace that is shown its base and the tags.
pub async fn with_tags(mirror: &Mirror, script: &str) -> String {
    let (workspace, base) = start(mirror).await;
    workspace.include_tags(&base).await.unwrap();
    workspace.show_as_head(&base).await.unwrap();
    sh(workspace.tree(), script)
}

/// Checks out `parent`, runs the script there, and saves the result.
pub async fn edit(workspace: &Workspace, parent: &Oid, script: &str) -> Oid {
    workspace.checkout(parent).await.unwrap();
    sh(workspace.tree(), script);
    workspace.snapshot(Some(parent)).await.unwrap().commit.unwrap().0
}

pub async fn changed(workspace: &Workspace, from: &Oid, to: &Oid) -> Vec<String> {
    let changes = workspace.changes(from, to).await.unwrap();
    changes.iter().map(|change| format!("{:?} {}", change.kind, change.path)).collect()
}

/// Every file and symlink outside `.git` folders, with its kind and contents.
pub fn files(root: &Path) -> BTreeMap<PathBuf, (&'static str, Vec<u8>)> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|p| !p.ends_with(".git")) {
            let (name, about) = (path.strip_prefix(root).unwrap().to_owned(), path.symlink_metadata().unwrap());
            if about.is_dir() {
                folders.push(path);
            } else if about.is_symlink() {
                found.insert(name, ("link", fs::read_link(path).unwrap().as_os_str().as_bytes().to_vec()));
            } else {
                let kind = if about.permissions().mode() & 0o100 == 0 { "file" } else { "program" };
                found.insert(name, (kind, fs::read(path).unwrap()));
            }
        }
    }
    found
}

pub fn names(root: &Path) -> Vec<String> {
    files(root).into_keys().map(|path| path.display().to_string()).collect()
}

/// From now on, the script runs before every git command. `$home` is set.
pub fn wrap_git(script: &str) {
    let real = sh(&home(), "mkdir bin; unset -f git; command -v git");
    let wrapper = format!("#!/bin/sh\nhome='{}'\n{script}\nexec '{real}' \"$@\"\n", home().display());
    fs::write(home().join("bin/git"), wrapper).unwrap();
    fs::set_permissions(home().join("bin/git"), fs::Permissions::from_mode(0o755)).unwrap();
}

pub async fn eventually(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), wait).await.unwrap();
}
