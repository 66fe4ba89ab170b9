use muster_git::Landing;
use muster_protocol::{Oid, RefMove};

use crate::support::*;

fn change(branch: &str, old: Option<&Oid>, new: &Oid) -> RefMove {
    RefMove { branch: branch.into(), old: old.cloned(), new: new.clone() }
}

#[test]
fn a_branch_moves_only_from_where_it_was_expected() {
    isolated(async {
        let (near, far) = (repo("near", "echo 1 >a"), repo("far", "echo 1 >a"));
        for (origin, url) in [(&near, near.display().to_string()), (&far, remote(&far))] {
            let (workspace, base) = start(&mirrors().open(&url).await.unwrap()).await;
            let first = edit(&workspace, &base, "echo 2 >a").await;
            let second = edit(&workspace, &first, "echo 3 >a").await;
            let attempts = [
                (change("muster/café", Some(&base), &first), Landing::Outpaced),
                (change("muster/café", None, &first), Landing::Moved),
                (change("muster/café", None, &first), Landing::Moved),
                (change("muster/café", None, &second), Landing::Outpaced),
                (change("muster/café", Some(&base), &second), Landing::Outpaced),
                (change("muster/café", Some(&first), &second), Landing::Moved),
                (change("main", Some(&base), &second), Landing::CheckedOut),
            ];
            for (change, expected) in attempts {
                assert_eq!(workspace.land(&change).await.unwrap(), expected, "{url} {change:?}");
            }
            assert_eq!(sh(origin, "git fsck --no-dangling; git show muster/café:a main:a"), "3\n1");
        }
    });
}

#[test]
fn one_of_many_racing_landings_wins() {
    isolated(async {
        let origin = repo("app", "echo 1 >a");
        let (mirror, mut racers) = (mirror(&origin).await, Vec::new());
        for number in 0..6 {
            let (workspace, base) = start(&mirror).await;
            let new = edit(&workspace, &base, &format!("touch {number}")).await;
            racers.push(async move { (workspace.land(&change("muster/x", None, &new)).await.unwrap(), new) });
        }
        let mut results = tokio::task::JoinSet::from_iter(racers).join_all().await;
        results.retain(|(landing, _)| *landing != Landing::Outpaced);
        assert_eq!(results, [(Landing::Moved, mirror.tip("muster/x").await.unwrap().unwrap())]);
    });
}

#[test]
fn the_users_checkouts_are_never_touched() {
    isolated(async {
        let origin = repo("app", "echo 1 >a");
        let script = "git config receive.denyCurrentBranch updateInstead; git branch idle; echo dirty >a
            git worktree add -q ../linked; git worktree add -q ../rebasing
            GIT_SEQUENCE_EDITOR='echo break >' git -C ../rebasing rebase -qi --root";
        sh(&origin, script);
        let state = || sh(&origin, "cat a .git/HEAD; cksum .git/index; ls .git; git rev-parse main linked rebasing");
        let before = state();
        let mirror = mirror(&origin).await;
        let (workspace, base) = start(&mirror).await;
        let new = edit(&workspace, &base, "echo 2 >a").await;
        for branch in ["main", "linked", "rebasing"] {
            assert!(mirror.is_checked_out(branch).await.unwrap());
            assert_eq!(workspace.land(&change(branch, Some(&base), &new)).await.unwrap(), Landing::CheckedOut);
        }
        assert_eq!(workspace.land(&change("idle", Some(&base), &new)).await.unwrap(), Landing::Moved);
        assert_eq!(state(), before);
    });
}

#[test]
fn a_stale_lock_is_removed_only_if_it_is_musters() {
    isolated(async {
        let origin = repo("app", "echo 1 >a");
        sh(&origin, "cd .git/refs/heads; mkdir muster; touch -t 202001010000 muster/x.lock mine.lock");
        let (workspace, base) = start(&mirror(&origin).await).await;
        assert_eq!(workspace.land(&change("muster/x", None, &base)).await.unwrap(), Landing::Moved);
        let error = workspace.land(&change("mine", None, &base)).await.unwrap_err();
        assert!(error.to_string().contains("mine.lock"), "{error}");
    });
}

#[test]
fn a_stale_lock_on_a_bare_repos_head_is_removed() {
    isolated(async {
        let clone = repo("app", "echo 1 >a");
        sh(&clone, "git clone -q --bare . bare; touch -t 202001010000 bare/HEAD.lock");
        let (workspace, base) = start(&mirror(&clone.join("bare")).await).await;
        let new = edit(&workspace, &base, "echo 2 >a").await;
        assert_eq!(workspace.land(&change("main", Some(&base), &new)).await.unwrap(), Landing::Moved);
    });
}

#[test]
fn a_servers_refusal_is_an_error_with_its_reason() {
    isolated(async {
        let origin = repo("app", "echo 1 >a");
        sh(&origin, "cd .git/hooks; printf '#!/bin/sh\\necho frozen; exit 1' >pre-receive; chmod +x pre-receive");
        let (workspace, base) = start(&mirrors().open(&remote(&origin)).await.unwrap()).await;
        let error = workspace.land(&change("muster/x", None, &base)).await.unwrap_err();
        assert!(error.to_string().contains("frozen"), "{error}");
    });
}
