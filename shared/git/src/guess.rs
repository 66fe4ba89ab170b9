//! Guesses a repo's check and setup from its files.

use std::collections::{BTreeMap, BTreeSet};

use muster_protocol::Oid;

use crate::command::{Git, text};
use crate::contents;
use crate::error::Result;
use crate::paths::{MAKEFILES, is_test};

const MANIFEST_BYTES: usize = 8 * 1024 * 1024;
const REQUIREMENTS: [&str; 8] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements-test.txt",
    "test-requirements.txt",
    "requirements/dev.txt",
    "requirements/test.txt",
];
const MANIFESTS: [&str; 7] =
    ["Cargo.toml", "package.json", "go.mod", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini"];
const LOCKS: [&str; 2] = ["uv.lock", "poetry.lock"];
/// The usual names of the extra or dependency group that a Python project's tests need, best first.
const TEST_GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];
/// How many of a Python project's tests are read to see which framework they use.
const SAMPLED_TESTS: usize = 5;

/// The first that finds a check decides.
const KINDS: [fn(&Files) -> Guess; 5] = [cargo, node, go, python, make];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Guess {
    /// Runs with no network.
    pub check: Option<String>,
    /// Runs first, with the network.
    pub setup: Option<String>,
}

struct Files {
    paths: BTreeSet<String>,
    texts: BTreeMap<String, String>,
}

impl Files {
    fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    fn text(&self, path: &str) -> &str {
        self.texts.get(path).map_or("", String::as_str)
    }

    fn python_tests(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str).filter(|path| {
            let name = path.rsplit('/').next().unwrap_or(path);
            is_test(path) && name.ends_with(".py") && (name.starts_with("test") || name.ends_with("_test.py"))
        })
    }
}

pub(crate) async fn guess(git: &Git, commit: &Oid) -> Result<Guess> {
    let paths = contents::entries(git, commit).await?.iter().map(|entry| text(&entry.path)).collect();
    let mut files = Files { paths, texts: BTreeMap::new() };
    let known = MANIFESTS.into_iter().chain(REQUIREMENTS).chain(LOCKS).chain(MAKEFILES).filter(|path| files.has(path));
    let wanted: Vec<String> = known.chain(files.python_tests().take(SAMPLED_TESTS)).map(str::to_owned).collect();
    for path in wanted {
        let text = contents::read(git, commit, &path, MANIFEST_BYTES).await?;
        files.texts.insert(path, text.unwrap_or_default());
    }
    Ok(decide(&files))
}

fn decide(files: &Files) -> Guess {
    let mut setup = None;
    for guess in KINDS.map(|kind| kind(files)) {
        if guess.check.is_some() {
            // A Makefile has no setup of its own, and needs that of the language which it drives.
            let is_make = guess.check.as_ref().is_some_and(|check| check.starts_with("make "));
            return if is_make { Guess { setup, ..guess } } else { guess };
        }
        setup = setup.or(guess.setup);
    }
    Guess { check: None, setup }
}

fn cargo(files: &Files) -> Guess {
    if !files.has("Cargo.toml") {
        return Guess::default();
    }
    let manifest: toml::Table = files.text("Cargo.toml").parse().unwrap_or_default();
    let is_workspace = manifest.contains_key("workspace");
    let needs_crates = manifest.iter().any(|(key, value)| {
        (key.ends_with("dependencies") || key == "target") && value.as_table().is_some_and(|table| !table.is_empty())
    });
    Guess {
        check: Some(if is_workspace { "cargo test --workspace" } else { "cargo test" }.to_owned()),
        setup: (is_workspace || needs_crates).then(|| "cargo fetch".to_owned()),
    }
}

fn node(files: &Files) -> Guess {
    let package: serde_json::Value = serde_json::from_str(files.text("package.json")).unwrap_or_default();
    let (tool, install) = if files.has("pnpm-lock.yaml") {
        ("pnpm", "pnpm install --frozen-lockfile")
    } else if files.has("yarn.lock") {
        ("yarn", if files.has(".yarnrc.yml") { "yarn install --immutable" } else { "yarn install --frozen-lockfile" })
    } else if files.has("package-lock.json") || files.has("npm-shrinkwrap.json") {
        ("npm", "npm ci")
    } else {
        ("npm", "npm install --no-package-lock")
    };
    // `npm init` writes a script that only says that there are no tests.
    let is_real = |script: &str| {
        let idle = |command: &str| matches!(command.split_whitespace().next(), None | Some("echo" | "exit" | "true"));
        !script.split(['&', ';', '|']).all(idle)
    };
    let needs_packages = !package["workspaces"].is_null()
        || files.has("pnpm-workspace.yaml")
        || ["dependencies", "devDependencies", "optionalDependencies"]
            .iter()
            .any(|key| package[key].as_object().is_some_and(|packages| !packages.is_empty()));
    Guess {
        check: package["scripts"]["test"].as_str().is_some_and(is_real).then(|| format!("{tool} test")),
        setup: (needs_packages || tool == "yarn").then(|| install.to_owned()),
    }
}

fn go(files: &Files) -> Guess {
    Guess {
        check: files.has("go.mod").then(|| "go test ./...".to_owned()),
        setup: (files.text("go.mod").contains("require") && !files.has("vendor/modules.txt"))
            .then(|| "go mod download".to_owned()),
    }
}

fn python(files: &Files) -> Guess {
    let tests: Vec<&str> = files.python_tests().collect();
    let mentions_pytest = files.has("pytest.ini")
        || files.paths.iter().any(|path| path.rsplit('/').next() == Some("conftest.py"))
        || files.texts.values().any(|text| text.contains("pytest"));
    let has_plain_tests = tests.iter().any(|test| files.text(test).lines().any(|line| line.starts_with("def test")));
    let unittest = unittest_command(files, &tests).filter(|_| !mentions_pytest && !has_plain_tests);
    let uses_pytest = !tests.is_empty() && unittest.is_none();
    Guess {
        check: if uses_pytest { Some("python3 -m pytest".to_owned()) } else { unittest },
        setup: python_setup(files, uses_pytest),
    }
}

/// Absent unless unittest would find every test: one that finds none can pass.
fn unittest_command(files: &Files, tests: &[&str]) -> Option<String> {
    let finds = |start: &str, test: &str| {
        let is_package = |(end, _)| end < start.len() || files.has(&format!("{}/__init__.py", &test[..end]));
        test.starts_with(start)
            && test.rsplit('/').next().is_some_and(|name| name.starts_with("test"))
            && test.match_indices('/').all(is_package)
    };
    let start = ["", "tests/", "test/"].into_iter().find(|start| tests.iter().all(|test| finds(start, test)))?;
    tests.iter().any(|test| files.text(test).contains("unittest")).then(|| match start.strip_suffix('/') {
        Some(folder) => format!("python3 -m unittest discover -s {folder}"),
        None => "python3 -m unittest".to_owned(),
    })
}

fn python_setup(files: &Files, uses_pytest: bool) -> Option<String> {
    let project = toml::Value::Table(files.text("pyproject.toml").parse().unwrap_or_default());
    let find = |keys: &[&str]| keys.iter().try_fold(&project, |value, key| value.get(key));
    let extra = TEST_GROUPS.into_iter().find(|name| find(&["project", "optional-dependencies", name]).is_some());
    let group = TEST_GROUPS.into_iter().find(|name| find(&["dependency-groups", name]).is_some());
    let option = |flag: &str, name: Option<&str>| name.map(|name| format!(" --{flag} {name}")).unwrap_or_default();
    let is_locked = LOCKS.iter().any(|lock| files.text(lock).contains("name = \"pytest\""));
    let add_pytest = |install| if uses_pytest && !is_locked { format!(" && {install} pytest") } else { String::new() };
    if files.has("uv.lock") {
        let (extra, group) = (option("extra", extra), option("group", group));
        return Some(format!("uv sync --frozen{extra}{group}{}", add_pytest("uv pip install")));
    }
    if files.has("poetry.lock") {
        let pytest = add_pytest(".venv/bin/python -m pip install");
        return Some(format!("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install{}{pytest}", option("extras", extra)));
    }

    let lists_packages = |file: &&str| files.text(file).lines().any(|l| !l.trim().is_empty() && !l.starts_with('#'));
    let mut wanted: Vec<String> = REQUIREMENTS.into_iter().filter(lists_packages).map(|f| format!("-r {f}")).collect();
    let is_package = find(&["project"]).or(find(&["build-system"])).is_some() || files.has("setup.py");
    let needs_installing = extra.is_some()
        || find(&["project", "dependencies"]).and_then(toml::Value::as_array).is_some_and(|list| !list.is_empty())
        || find(&["project", "dynamic"]).or(find(&["tool", "poetry"])).is_some()
        || ["setup.py", "setup.cfg"].iter().any(|file| files.text(file).contains("install_requires"))
        || files.paths.iter().any(|path| path.starts_with("src/") && path.ends_with(".py"));
    if is_package && needs_installing {
        wanted.push(extra.map_or("-e .".to_owned(), |extra| format!("-e '.[{extra}]'")));
    }
    // Only the newest pip can install a group by its name.
    let members = group.and_then(|name| find(&["dependency-groups", name])?.as_array()).into_iter().flatten();
    let members = members.filter_map(toml::Value::as_str).filter(|member| !member.starts_with('-'));
    wanted.extend(members.filter_map(|member| Some(shlex::try_quote(member).ok()?.into_owned())));
    wanted.extend(uses_pytest.then(|| "pytest".to_owned()));
    (!wanted.is_empty())
        .then(|| format!("python3 -m venv .venv && .venv/bin/python -m pip install {}", wanted.join(" ")))
}

fn make(files: &Files) -> Guess {
    let makefile = MAKEFILES.into_iter().find(|name| files.has(name)).map_or("", |name| files.text(name));
    let targets: BTreeSet<&str> = makefile
        .lines()
        .filter(|line| !line.starts_with(['\t', '#']))
        .filter_map(|line| line.split_once(':'))
        .filter(|(targets, rest)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('='))
        .flat_map(|(targets, _)| targets.split_whitespace())
        .collect();
    let target = ["test", "check"].into_iter().find(|target| targets.contains(target));
    Guess { check: target.map(|target| format!("make {target}")), setup: None }
}
