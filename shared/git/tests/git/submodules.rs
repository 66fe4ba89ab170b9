use muster_git::Saved;

use crate::support::*;

fn app() -> std::path::PathBuf {
    repo("inner", "echo 1 >i");
    repo("library", "echo 1 >l; git submodule add -q ../inner deep");
    repo("gone", "echo 1 >g");
    let script = "git submodule add -q ../library 'vendor/my lib'; git submodule add -q ../gone gone; commit
        git submodule update -q --init --recursive; git submodule deinit -q gone; rm -rf ../gone; echo 1 >a";
    repo("app", script)
}

const FILES: [&str; 5] = [".gitmodules", "a", "vendor/my lib/.gitmodules", "vendor/my lib/deep/i", "vendor/my lib/l"];

#[test]
fn submodules_come_from_the_local_checkout_and_stay_as_they_are() {
    isolated(async {
        let origin = app();
        sh(&home(), "rm -rf inner library");
        let (workspace, base) = start(&mirror(&origin).await).await;
        assert_eq!(names(workspace.tree()), FILES);
        assert_eq!(workspace.submodules(&base).await.unwrap(), ["gone", "vendor/my lib"]);
        assert_eq!(workspace.snapshot(Some(&base)).await.unwrap(), Saved::default());
        workspace.show_as_head(&base).await.unwrap();
        assert_eq!(sh(workspace.tree(), "git status --porcelain"), "");

        sh(workspace.tree(), "echo 2 >a; echo 2 >'vendor/my lib/l'; rmdir gone");
        let saved = workspace.snapshot(Some(&base)).await.unwrap();
        assert_eq!(saved.skipped, ["vendor/my lib/l"]);
        assert_eq!(changed(&workspace, &base, &saved.commit.unwrap().0).await, ["Edited a"]);
    });
}

#[test]
fn those_of_a_remote_or_bare_origin_come_from_their_urls() {
    isolated(async {
        let origin = app();
        sh(&home(), "git clone -q --bare app bare");
        for url in [remote(&origin), "bare".to_owned()] {
            let (workspace, _) = start(&mirrors().open(&url).await.unwrap()).await;
            assert_eq!(names(workspace.tree()), FILES);
        }
    });
}

#[test]
fn a_remote_repo_cannot_name_a_local_one() {
    isolated(async {
        repo("private", "echo 1 >p");
        let origin = repo("app", "git submodule add -q \"$PWD/../private\" sub");
        let (workspace, _) = start(&mirrors().open(&remote(&origin)).await.unwrap()).await;
        assert_eq!(names(workspace.tree()), [".gitmodules"]);
    });
}

#[test]
fn a_checkout_follows_a_submodule_that_became_plain_files_and_back() {
    isolated(async {
        let origin = app();
        let mirror = mirror(&origin).await;
        let (workspace, base) = start(&mirror).await;
        sh(&origin, "git rm -qf 'vendor/my lib'; mkdir -p 'vendor/my lib'; echo own >'vendor/my lib/l'; commit");
        workspace.checkout(&mirror.base(None).await.unwrap().commit).await.unwrap();
        assert_eq!(files(workspace.tree()), files(&origin));
        workspace.checkout(&base).await.unwrap();
        assert_eq!(names(workspace.tree()), FILES);
    });
}
