use std::{
    fs::{self, File, Permissions},
    io::Read,
    os::unix::fs::PermissionsExt,
};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::Bench;

#[track_caller]
fn edited(file: impl AsRef<[u8]>, old: &str, new: &str) -> Vec<u8> {
    let bench = Bench::new();
    bench.put("f", file).ok("edit_file", json!({"path": "f", "old": old, "new": new}));
    bench.get("f")
}

#[test]
fn a_write_makes_folders_keeps_the_mode_and_never_shows_half_a_file() {
    let bench = Bench::new();
    bench.ok("write_file", json!({"path": "a/b/run.sh", "content": "old"}));
    let path = bench.path("a/b/run.sh");
    fs::set_permissions(&path, Permissions::from_mode(0o750)).unwrap();
    let mut reader = File::open(&path).unwrap();
    bench.ok("write_file", json!({"path": "a/b/run.sh", "content": "new"}));

    let mut before = String::new();
    reader.read_to_string(&mut before).unwrap();
    assert_eq!((before.as_str(), bench.get("a/b/run.sh")), ("old", b"new".into()));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(bench.ok("list_files", json!({})), "a/b/run.sh\n");
    bench.refuses("write_file", json!({"path": "a/b", "content": ""}), "folder");
    bench.refuses("write_file", json!({"path": "c/", "content": ""}), "folder");
}

#[test]
fn an_edit_that_is_not_certain_changes_nothing_and_says_why() {
    let bench = Bench::new();
    let file = b"x = 1\n\tif y:\n\t\tx = 1\naaa caf\xe9\n";
    bench.put("f", file);
    let refuses = |old, saying| bench.refuses("edit_file", json!({"path": "f", "old": old, "new": "z"}), saying);
    refuses("x = 1", "2 places, starting on lines 1 and 3");
    refuses("aa", "2 places");
    refuses(
        "    if y:\n        x = 1",
        "line 2 differs from it only in white space. Copy it exactly:\n\tif y:\n\t\tx = 1",
    );
    refuses("absent", "Read the file again");
    refuses("    ", "Read the file again");
    refuses("caf\u{fffd}", "not UTF-8");
    refuses("", "`old` is empty");
    refuses("z", "the same");
    assert_eq!(bench.get("f"), file);
}

#[test]
fn replace_all_counts_and_is_bounded() {
    let bench = Bench::new();
    let all = |new: &str| json!({"path": "f", "old": "a", "new": new, "replace_all": true});
    assert_eq!(bench.put("f", "a a\r\na\n").ok("edit_file", all("b\nc")), "Edited f in 3 places.");
    assert_eq!(bench.get("f"), b"b\r\nc b\r\nc\r\nb\nc\n");
    let error = bench.put("f", "a".repeat(100_000)).run("edit_file", all(&"b".repeat(100_000))).unwrap_err();
    assert!(error.contains("16 MiB"), "{error}");
}

#[test]
fn line_endings_follow_the_file_unless_they_are_spelt_out() {
    assert_eq!(edited("a\r\nb", "b", "b\nc"), b"a\r\nb\r\nc");
    assert_eq!(edited("a\r\nb\r\n", "\nb", ""), b"a\r\n");
    assert_eq!(edited("a\r\nb\r\n", "a\r\n", "a\n"), b"a\nb\r\n");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn bytes_outside_the_match_are_kept(
        before in prop::collection::vec(prop::sample::select(b"a\r\n\xff\xef\xbb\xbf\0".to_vec()), 0..20),
        after in prop::collection::vec(prop::sample::select(b"a\r\n\xff\xc3".to_vec()), 0..20),
        ending in prop::sample::select(vec!["\n", "\r\n"]),
    ) {
        let file = |middle: &str| [&before, middle.replace('\n', ending).as_bytes(), &after].concat();
        prop_assert_eq!(edited(file("X\nY"), "X\nY", "P\n\nQ"), file("P\n\nQ"));
    }
}
