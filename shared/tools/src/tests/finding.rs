use serde_json::json;

use super::Bench;
use crate::output::OUTPUT_BYTES;

fn project() -> Bench {
    let bench = Bench::new();
    for name in
        [".git/HEAD", "a.log", "main.rs", "src/deep/é.rs", "src/keep.log", "src/lib.rs", "src/x.log", "target/out"]
    {
        bench.put(name, "needle\n");
    }
    bench.put(".gitignore", "\u{feff}/target/\r\n*.log").put("src/.gitignore", "!keep.log\n/main.rs\n");
    bench
}

#[test]
fn listing_honours_every_gitignore_from_the_top() {
    let bench = project();
    let in_src = "src/.gitignore\nsrc/deep/é.rs\nsrc/keep.log\nsrc/lib.rs\n";
    assert_eq!(bench.ok("list_files", json!({})), format!(".gitignore\nmain.rs\n{in_src}"));
    assert_eq!(bench.ok("list_files", json!({"path": "./src/"})), in_src);
    assert_eq!(bench.ok("list_files", json!({"path": "target"})), "target/out\n");
    bench.refuses("list_files", json!({"path": "absent"}), "no such file");
}

#[test]
fn a_glob_matches_a_name_or_a_path() {
    let bench = project();
    let list = |path, glob| bench.ok("list_files", json!({"path": path, "glob": glob}));
    assert_eq!(list(".", "*.rs"), "main.rs\nsrc/deep/é.rs\nsrc/lib.rs\n");
    assert_eq!(list("", "./*.rs"), "main.rs\n");
    assert_eq!(list("src", "src/*.{rs,log}"), "src/keep.log\nsrc/lib.rs\n");
    assert_eq!(list("src", "deep/*"), "src/deep/é.rs\n");
    assert_eq!(list("", "*.py"), "No files were found.");
    bench.refuses("list_files", json!({"glob": "[a"}), "Write a glob");
}

#[test]
fn a_search_skips_what_is_ignored_or_binary() {
    let bench = project();
    bench.put("binary", "needle\0");
    let found = bench.ok("search", json!({"pattern": "(?i)NEEDLE"}));
    assert_eq!(found, "main.rs:1:needle\nsrc/deep/é.rs:1:needle\nsrc/keep.log:1:needle\nsrc/lib.rs:1:needle\n");
    assert_eq!(bench.ok("search", json!({"pattern": "needle", "path": "a.log"})), "a.log:1:needle\n");
    bench.refuses("search", json!({"pattern": "main("}), "backslash");
}

#[test]
fn a_search_sees_the_same_lines_however_the_file_was_saved() {
    let bench = Bench::new();
    for file in [&b"one\n\ntwo\n"[..], b"\xef\xbb\xbfone\r\n\xff\r\ntwo"] {
        assert_eq!(bench.put("f", file).ok("search", json!({"pattern": "^(one|two)$"})), "f:1:one\nf:3:two\n");
    }
}

#[test]
fn long_results_are_cut_and_say_so() {
    let bench = Bench::new();
    let padding = "x".repeat(100_000);
    let found = bench.put("wide", format!("{padding}needle{padding}")).ok("search", json!({"pattern": "needle"}));
    assert!(found.len() < 400 && found.starts_with("wide:1:…x") && found.contains("xneedlex"), "{found}");

    for number in 0..200 {
        bench.put(&format!("{number:0>200}"), "needle");
    }
    for output in [bench.ok("search", json!({"pattern": "needle"})), bench.ok("list_files", json!({}))] {
        assert!(output.len() < OUTPUT_BYTES + 200 && output.contains("\n[There are more"));
    }
}
