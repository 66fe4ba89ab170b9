use crate::support::*;

const PIP: &str = "python3 -m venv .venv && .venv/bin/python -m pip install";
const PYTEST: &str = "python3 -m pytest";
const PLAIN: (&str, &str) = ("tests/test_a.py", "def test_a(): pass");
const UNIT: &str = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass";

/// Files, then the check and the setup.
type Case = (&'static [(&'static str, &'static str)], &'static str, &'static str);

const CASES: &[Case] = &[
    (&[("README", "")], "", ""),
    (&[("Cargo.toml", "[package]\n[dependencies]")], "cargo test", ""),
    (&[("Cargo.toml", "\u{feff}[dev-dependencies]\r\na = '1'"), ("Makefile", "test:")], "cargo test", "cargo fetch"),
    (&[("Cargo.toml", "[workspace]")], "cargo test --workspace", "cargo fetch"),
    (&[("package.json", r#"{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}"#)], "", ""),
    (&[("package.json", r#"{"scripts":{"test":"node --test"}}"#)], "npm test", ""),
    (
        &[("package.json", r#"{"scripts":{"test":"jest"},"devDependencies":{"jest":"1"}}"#), ("pnpm-lock.yaml", "")],
        "pnpm test",
        "pnpm install --frozen-lockfile",
    ),
    (
        &[("package.json", r#"{"dependencies":{"a":"1"}}"#), ("package-lock.json", ""), ("Makefile", "a check: b")],
        "make check",
        "npm ci",
    ),
    (&[("go.mod", "module a\nrequire b v1")], "go test ./...", "go mod download"),
    (&[("Makefile", "test := 1\n.PHONY: test\n# check: no")], "", ""),
    (&[("test_a.py", UNIT)], "python3 -m unittest", ""),
    (&[("tests/test_a.py", UNIT)], "python3 -m unittest discover -s tests", ""),
    (&[("tests/test_a.py", UNIT), ("tests/__init__.py", "")], "python3 -m unittest", ""),
    (&[("tests/deep/test_a.py", UNIT)], PYTEST, "PIP pytest"),
    (&[PLAIN, ("requirements.txt", "requests")], PYTEST, "PIP -r requirements.txt pytest"),
    (
        &[PLAIN, ("pyproject.toml", "[project.optional-dependencies]\ntest = []\n[dependency-groups]\ndev = ['a>1']")],
        PYTEST,
        "PIP -e '.[test]' 'a>1' pytest",
    ),
    (
        &[PLAIN, ("uv.lock", "name = \"pytest\""), ("pyproject.toml", "[dependency-groups]\ntest = ['pytest']")],
        PYTEST,
        "uv sync --frozen --group test",
    ),
    (&[PLAIN, ("uv.lock", "")], PYTEST, "uv sync --frozen && uv pip install pytest"),
    (&[PLAIN, ("poetry.lock", "name = \"pytest\"")], PYTEST, "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"),
];

#[test]
fn each_kind_of_project_gets_its_check_and_setup() {
    isolated(async {
        for (number, (files, check, setup)) in CASES.iter().enumerate() {
            let name = number.to_string();
            for (path, text) in *files {
                let path = home().join(&name).join(path);
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, text).unwrap();
            }
            let guess = muster_git::inspect(&repo(&name, "")).await.unwrap().guess;
            assert_eq!(guess.check.unwrap_or_default(), *check, "{files:?}");
            assert_eq!(guess.setup.unwrap_or_default(), setup.replace("PIP", PIP), "{files:?}");
        }
    });
}
