use std::fs;

use muster_git::{Error, Landing, inspect};
use muster_protocol::{Oid, RefMove, RefTip};

use crate::support::*;

#[test]
fn the_base_is_what_is_committed_now() {
    isolated(async {
        let origin = repo("app", "echo 1 >a");
        for url in
            [origin.display().to_string(), remote(&origin), format!("file://{}", origin.display()).replace(' ', "%20")]
        {
            let mirror = mirrors().open(&url).await.unwrap();
            let first = head(&origin);
            sh(
                &origin,
                "git checkout -q main; git branch -f old; echo 2 >>a; commit; echo 3 >>a; touch new; git add new",
            );
            assert_eq!(mirror.base(None).await.unwrap(), RefTip { branch: "main".into(), commit: head(&origin) });
            assert_eq!(mirror.base(Some("old")).await.unwrap().commit, first);
            assert_eq!(mirror.base(Some(&first.0)).await.unwrap().commit, first);
            assert_eq!(mirror.tip("absent").await.unwrap(), None);
            assert!(matches!(mirror.base(Some("absent")).await, Err(Error::NoSuchBranch { .. })));
            assert!(matches!(mirror.ensure(&Oid("1".repeat(40))).await, Err(Error::Origin { .. })));
            let (workspace, _) = start(&mirror).await;
            assert_eq!(sh(workspace.tree(), "cat a"), sh(&origin, "git show HEAD:a"));
        }
    });
}

#[test]
fn a_commit_that_no_branch_points_at_is_fetched_from_a_server_that_hands_out_only_tips() {
    isolated(async {
        let origin = repo("app", "echo 1 >a");
        let first = head(&origin);
        sh(&origin, "echo 2 >a; commit");
        // The stand-in for ssh passes no variables, so it speaks the first version of the protocol.
        let mirror = mirrors().open(&remote(&origin)).await.unwrap();
        mirror.ensure(&first).await.unwrap();
        assert_eq!(empty(Some(&mirror)).await.read(&first, "a", 10).await.unwrap().unwrap(), "1\n");
    });
}

#[test]
fn shallow_partial_bare_and_sha256_repos_work_from_base_to_landing() {
    isolated(async {
        repo("app", "git config uploadpack.allowFilter true; echo 0 >a; commit; echo 1 >a");
        let script = "url=\"file://$PWD/app\"; git clone -q --depth=1 \"$url\" shallow; git clone -q --bare app bare
            git clone -q --filter=blob:none \"$url\" partial; git -C app worktree add -q ../linked
            git init -q --object-format=sha256 long; cd long; echo 1 >a; commit";
        sh(&home(), script);
        for name in ["shallow", "partial", "bare", "linked", "long"] {
            let origin = home().join(name);
            let mirror = mirror(&origin).await;
            let (workspace, base) = start(&mirror).await;
            workspace.show_as_head(&base).await.unwrap();
            let new = edit(&workspace, &base, "git log; echo 2 >a; git init -q nested; touch nested/b").await;
            let change = RefMove { branch: "muster/x".into(), old: None, new: new.clone() };
            assert_eq!(workspace.land(&change).await.unwrap(), Landing::Moved, "{name}");
            assert_eq!(sh(&origin, "git fsck --no-dangling; git show muster/x:a"), "2", "{name}");
            assert_eq!(mirror.tip("muster/x").await.unwrap().as_ref(), Some(&new));
            assert!(empty(Some(&mirror)).await.is_ancestor(&base, &new).await.unwrap());
        }
    });
}

#[test]
fn a_damaged_mirror_heals() {
    isolated(async {
        let origin = repo("app", "echo 1 >a");
        let mirror = mirror(&origin).await;
        let folder = home().join("mirrors").join(mirror.key());
        let damages = [
            "touch shallow.lock packed-refs.lock objects/pack/tmp_pack_x refs/kept/$(git -C ../../app rev-parse @).lock",
            "rm HEAD; mkdir \"$PWD.new\"; touch \"$PWD.new/config.lock\"",
            "rm objects/pack/*",
            "for file in refs/kept/* objects/pack/*; do rm -f $file; touch $file; done",
            "rm -rf \"$PWD\"",
        ];
        for damage in damages {
            mirror.base(None).await.unwrap();
            sh(&origin, "echo more >>a; commit");
            sh(&folder, damage);
            let (workspace, _) = start(&mirror).await;
            assert_eq!(files(workspace.tree()), files(&origin), "{damage}");
            assert_eq!(sh(&folder, "find . -name '*.lock' -o -name 'tmp_*'"), "");
        }
    });
}

#[test]
fn many_workspaces_share_a_mirror_that_stays_compact_and_drops_nothing() {
    isolated(async {
        let origin = repo("app", "echo 1 >a");
        let (mirrors, mut runs) = (mirrors(), tokio::task::JoinSet::new());
        for number in 0..45 {
            let (mirrors, url) = (mirrors.clone(), origin.display().to_string());
            sh(&origin, &format!("git checkout -q --orphan b{number}; echo {number} >a; commit"));
            runs.spawn(async move {
                let mirror = mirrors.open(&url).await.unwrap();
                let commit = mirror.tip(&format!("b{number}")).await.unwrap().unwrap();
                (number, empty(Some(&mirror)).await, commit)
            });
        }
        for (number, workspace, commit) in runs.join_all().await {
            assert_eq!(workspace.read(&commit, "a", 10).await.unwrap().unwrap(), format!("{number}\n"));
        }
        assert!(sh(&home(), "ls mirrors/*/objects/pack/*.pack").lines().count() < 20);
    });
}

#[test]
fn a_cancelled_command_gets_sigterm() {
    isolated(async {
        let mirror = mirror(&repo("app", "echo 1 >a")).await;
        wrap_git("trap 'touch \"$home/ended\"; exit' TERM; touch \"$home/began\"; sleep 100 & wait");
        let fetching = tokio::spawn(async move { mirror.base(None).await });
        eventually(|| home().join("began").exists()).await;
        fetching.abort();
        eventually(|| home().join("ended").exists()).await;
    });
}

#[test]
fn an_old_git_is_named() {
    isolated(async {
        wrap_git("echo 'git version 2.37.1 (Apple Git-137.1)'; exit");
        let error = inspect(&home()).await.unwrap_err().to_string();
        assert!(error.contains("2.38 or later") && error.contains("2.37.1"), "{error}");
    });
}

#[test]
fn inspect_finds_the_repo_from_anywhere_in_it_and_changes_nothing() {
    isolated(async {
        let origin = repo("app", "mkdir src; touch src/a go.mod");
        sh(&origin, "git tag main; git worktree add -q --detach ../linked; git clone -q --bare . ../bare; touch src/a");
        let before = files(&origin.join(".git"));
        for folder in ["app", "app/src", "app/.git/refs"] {
            let local = inspect(folder.as_ref()).await.unwrap();
            assert_eq!((&local.root, local.head.as_str(), local.dirty), (&origin, "main", false));
            assert_eq!(local.guess.check.unwrap(), "go test ./...");
        }
        assert_eq!(files(&origin.join(".git")), before);
        fs::write(home().join("linked/src/a"), "edited").unwrap();
        let linked = inspect("linked/src".as_ref()).await.unwrap();
        assert_eq!((linked.root, linked.head, linked.dirty), (home().join("linked"), head(&origin).0, true));
        assert_eq!(inspect("bare".as_ref()).await.unwrap().root, home().join("bare"));
    });
}

#[test]
fn what_is_not_a_usable_repo_is_told_apart() {
    isolated(async {
        sh(&home(), "mkdir plain; touch file; git init -q new");
        for (path, remedy) in
            [("absent", "does not exist"), ("plain", "git init"), ("file", "git init"), ("new", "git commit")]
        {
            for error in [inspect(path.as_ref()).await.unwrap_err(), mirrors().open(path).await.err().unwrap()] {
                assert!(error.to_string().contains(remedy) && error.to_string().contains(path), "{error}");
            }
        }
    });
}
