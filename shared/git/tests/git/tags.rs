use std::fs;

use crate::support::*;

#[test]
fn the_tags_in_the_bases_history_are_shown_as_they_now_are() {
    isolated(async {
        let origin = repo("app", "echo 0 >a; commit; git tag -am First v1; git tag rel/été; echo 1 >a");
        let others = "git tag -am Nested outer v1; git tag tree HEAD^{tree}
            git checkout -qb side; echo 2 >a; commit; git tag -am Aside v9; git checkout -q main";
        sh(&origin, others);
        let mirror = mirrors().open(&remote(&origin)).await.unwrap();
        assert_eq!(with_tags(&mirror, "git fsck --no-dangling; git tag").await, "outer\nrel/été\nv1");
        let describe = "git describe --match 'v*'";
        assert_eq!(with_tags(&mirror, describe).await, sh(&origin, describe));

        sh(&origin, "git tag -d outer rel/été; git tag -fam Moved v1");
        assert_eq!(with_tags(&mirror, "git tag; git describe").await, "v1\nv1");
    });
}

#[test]
fn shallow_and_partial_clones_give_their_tags() {
    isolated(async {
        repo("app", "git config uploadpack.allowFilter true; echo 0 >a; commit; git tag -am Old v0; echo 1 >a");
        let clones = "git -C app tag -am New v1; url=\"file://$PWD/app\"
            git clone -q --depth=1 \"$url\" shallow; git clone -q --filter=blob:none \"$url\" partial";
        sh(&home(), clones);
        for name in ["shallow", "partial"] {
            assert_eq!(with_tags(&mirror(&home().join(name)).await, "git describe").await, "v1", "{name}");
        }
    });
}

#[test]
fn thousands_of_tags_take_one_fetch_and_no_file_each() {
    isolated(async {
        let origin = repo("app", "echo 0 >a");
        let tag = |number| format!("tag v{number}\nfrom refs/heads/main\ntagger T <t@localhost> 1 +0000\ndata 0\n");
        fs::write(home().join("tags"), (0..3000).map(tag).collect::<String>()).unwrap();
        sh(&origin, "git -c core.fsync=none fast-import --quiet <../tags");
        let mirror = mirror(&origin).await;
        start(&mirror).await;
        wrap_git(r#"case " $* " in *" fetch "*) echo fetch >>"$home/calls" ;; esac"#);
        for _ in 0..2 {
            assert_eq!(with_tags(&mirror, "git tag | wc -l; find .git/refs -type f | wc -l").await, "3000\n1");
        }
        assert_eq!(sh(&home(), "cat calls; find mirrors/*/refs -type f | wc -l"), "fetch\n1");
    });
}
