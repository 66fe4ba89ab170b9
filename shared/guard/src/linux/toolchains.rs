//! Finds the user's toolchains, leaving out the credentials that some keep close by.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::layout::Layout;
use crate::allowed::{ROOTS, USER_BASE};

/// What the programs in a `bin` folder need from beside it. Not `share` or `etc`, which hold users' data.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// Signs that the folder above `bin` is one installation: of conda, Go or Java.
const INSTALLATION_MARKS: &[&str] = &["conda-meta", "pkg/tool", "lib/modules"];

/// Version managers look for these in every folder above the workspace.
const VERSION_FILES: &[&str] =
    &[".tool-versions", ".python-version", ".node-version", ".ruby-version", "rust-toolchain", "rust-toolchain.toml"];

/// The variables that let shims and scripts find their toolchains although `HOME` is another folder.
pub fn variables() -> impl Iterator<Item = (&'static str, PathBuf)> {
    // What `pip install --user` puts in `bin` imports from the `lib` beside it.
    let base = env::var_os(USER_BASE).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local")));
    let base = base.filter(|base| base.join("lib").is_dir() && search_path().contains(&base.join("bin")));
    roots().chain(base.map(|base| (USER_BASE, base)))
}

fn roots() -> impl Iterator<Item = (&'static str, PathBuf)> {
    ROOTS.iter().filter_map(|&(name, usual)| {
        let root = env::var_os(name).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(usual?)))?;
        (root.is_absolute() && root.is_dir()).then_some((name, root))
    })
}

pub fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

pub fn trees(layout: &Layout) -> Vec<PathBuf> {
    let installed = search_path().into_iter().filter(|bin| !layout.is_replaceable(bin)).flat_map(installation);
    let versions = above(&layout.workspace, VERSION_FILES);
    roots().map(|(_, root)| root).chain(installed).chain(versions).chain(cargo_configs(&layout.workspace)).collect()
}

fn installation(bin: PathBuf) -> Vec<PathBuf> {
    let Ok(bin) = bin.canonicalize() else { return Vec::new() };
    match bin.parent().filter(|_| bin.ends_with("bin") || bin.ends_with("condabin")) {
        Some(prefix) if INSTALLATION_MARKS.iter().any(|mark| prefix.join(mark).exists()) => vec![prefix.into()],
        Some(prefix) => BESIDE_BIN.iter().map(|name| prefix.join(name)).chain([bin.clone()]).collect(),
        None => vec![bin],
    }
}

fn above(workspace: &Path, names: &[&str]) -> impl Iterator<Item = PathBuf> {
    let places = workspace.ancestors().skip(1).flat_map(|folder| names.iter().map(|name| folder.join(name)));
    places.filter(|file| file.is_file())
}

/// Cargo stops at a configuration file above the workspace that it can see but not read.
fn cargo_configs(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    above(workspace, &[".cargo/config.toml", ".cargo/config"]).filter(|file| {
        let config = fs::read_to_string(file).ok().and_then(|text| toml::from_str(&text).ok());
        config.is_some_and(|config| !holds_credential(&config))
    })
}

fn holds_credential(table: &toml::Table) -> bool {
    table.iter().any(|(key, value)| {
        matches!(key.as_str(), "token" | "secret-key") || value.as_table().is_some_and(holds_credential)
    })
}
