use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use muster_git::{Base, Delivery, Error, Identity, Landing, Mirror, Mirrors, Pack, Relay, Result, Tag, Wanted};
use muster_protocol::{Oid, RefMove, Timestamp};

use crate::support::*;

/// Serves a mirror as the relay does, with no network between.
#[derive(Clone)]
struct Nearby {
    replica: Arc<Mutex<Mirror>>,
    /// Bytes of packs, both ways.
    carried: Arc<AtomicUsize>,
    cut_next: Arc<AtomicBool>,
}

impl Nearby {
    /// Gives the worker's mirror too.
    async fn serving(url: &str) -> (Self, Mirror) {
        let replica = Arc::new(Mutex::new(mirrors().open(url).await.unwrap()));
        let relay = Self { replica, carried: Arc::default(), cut_next: Arc::default() };
        (relay.clone(), Mirrors::new(home().join("worker")).open_relayed("app", relay).await.unwrap())
    }

    fn mirror(&self) -> Mirror {
        self.replica.lock().unwrap().clone()
    }

    async fn turn_to_a_new_replica(&self, origin: &Path) {
        let mirror = Mirrors::new(home().join("replica")).open(origin.to_str().unwrap()).await.unwrap();
        *self.replica.lock().unwrap() = mirror;
    }

    fn carry(&self, pack: Pack) -> Pack {
        if self.cut_next.swap(false, Relaxed) {
            let start = pack.take(1).map_ok(|chunk| chunk.slice(..chunk.len() / 2));
            return start.chain(stream::iter([Err(Error::Cut("reset".into()))])).boxed();
        }
        let carried = self.carried.clone();
        pack.inspect_ok(move |chunk| _ = carried.fetch_add(chunk.len(), Relaxed)).boxed()
    }
}

impl Relay for Nearby {
    fn identity(&self) -> BoxFuture<'_, Result<Identity>> {
        async { self.mirror().identity().await }.boxed()
    }

    fn base(&self) -> BoxFuture<'_, Result<Base>> {
        async { self.mirror().base_with_submodules(None).await }.boxed()
    }

    fn tip<'a>(&'a self, branch: &'a str) -> BoxFuture<'a, Result<Option<Oid>>> {
        async { self.mirror().tip(branch).await }.boxed()
    }

    fn tags<'a>(&'a self, base: &'a Oid) -> BoxFuture<'a, Result<Vec<Tag>>> {
        async { self.mirror().tags(base).await }.boxed()
    }

    fn is_checked_out<'a>(&'a self, branch: &'a str) -> BoxFuture<'a, Result<bool>> {
        async { self.mirror().is_checked_out(branch).await }.boxed()
    }

    fn fetch<'a>(&'a self, wanted: &'a Wanted) -> BoxFuture<'a, Result<(Vec<Oid>, Pack)>> {
        async { self.mirror().send(wanted).await.map(|(shallow, pack)| (shallow, self.carry(pack))) }.boxed()
    }

    fn land<'a>(&'a self, sent: &'a Delivery, pack: &'a (dyn Fn() -> Pack + Sync)) -> BoxFuture<'a, Result<Landing>> {
        async { self.mirror().receive(home().join("in"), sent, self.carry(pack())).await?.land(&sent.change).await }
            .boxed()
    }
}

fn to(branch: &str, old: Option<&Oid>, new: &Oid) -> RefMove {
    RefMove { branch: branch.into(), old: old.cloned(), new: new.clone() }
}

#[test]
fn every_kind_of_repo_works_from_base_to_landing_under_one_name() {
    isolated(async {
        let app = repo("app", "git config uploadpack.allowFilter true; echo 0 >a; commit; echo 1 >a");
        let script = "url=\"file://$PWD/app\"; git clone -q --depth=1 \"$url\" shallow; git clone -q --bare app bare
            git clone -q --filter=blob:none \"$url\" partial
            git init -q --object-format=sha256 long; cd long; echo 1 >a; commit";
        sh(&home(), script);
        let local = ["shallow", "partial", "bare", "long"].map(|name| (name.to_owned(), home().join(name)));
        for (url, origin) in local.into_iter().chain([(remote(&app), app)]) {
            let (_, mirror) = Nearby::serving(&url).await;
            let (workspace, base) = start(&mirror).await;
            workspace.show_as_head(&base).await.unwrap();
            let new = edit(&workspace, &base, "git log; echo 2 >a").await;
            assert_eq!(workspace.land(&to("muster/x", None, &new)).await.unwrap(), Landing::Moved, "{url}");
            assert_eq!(sh(&origin, "git fsck --no-dangling; git show muster/x:a"), "2", "{url}");
            assert_eq!(mirror.tip("muster/x").await.unwrap().as_ref(), Some(&new));
            // The relay has all of this one already.
            assert_eq!(workspace.land(&to("copy", None, &new)).await.unwrap(), Landing::Moved, "{url}");
            assert_eq!(workspace.land(&to("copy", None, &base)).await.unwrap(), Landing::Outpaced, "{url}");
        }
    });
}

#[test]
fn tags_arrive_and_their_objects_travel_once() {
    isolated(async {
        let origin = repo("app", "echo 0 >a; commit; git tag -am First v1; git tag light; echo 1 >a");
        let (relay, mirror) = Nearby::serving("app").await;
        assert_eq!(with_tags(&mirror, "git tag; git describe --abbrev=0").await, "light\nv1\nv1");
        relay.carried.store(0, Relaxed);
        with_tags(&mirror, "git fsck").await;
        assert_eq!(relay.carried.load(Relaxed), 0);

        sh(&origin, "git tag -am Second v2");
        relay.turn_to_a_new_replica(&origin).await;
        assert_eq!(with_tags(&mirror, "git describe").await, "v2");
        assert!(relay.carried.load(Relaxed) < 250, "{:?}", relay.carried);
    });
}

#[test]
fn nested_submodules_arrive() {
    isolated(async {
        repo("inner", "echo 1 >i");
        repo("library", "echo 1 >l; git submodule add -q ../inner deep");
        let origin = repo("app", "git submodule add -q ../library lib; git submodule update -q --init --recursive");
        let (workspace, _) = start(&Nearby::serving("app").await.1).await;
        assert_eq!(files(workspace.tree()), files(&origin));
    });
}

#[test]
fn only_what_is_new_travels_whichever_replica_answers_and_a_cut_pack_is_fetched_again() {
    isolated(async {
        let origin = repo("app", "head -c 1000000 /dev/urandom >large");
        let (relay, mirror) = Nearby::serving("app").await;
        relay.cut_next.store(true, Relaxed);
        start(&mirror).await;
        assert!(relay.carried.swap(0, Relaxed) > 1_000_000);

        sh(&origin, "echo 1 >a; commit");
        let (workspace, base) = start(&mirror).await;
        assert_eq!(files(workspace.tree()), files(&origin));
        let new = edit(&workspace, &base, "echo 2 >a").await;
        relay.turn_to_a_new_replica(&origin).await;
        assert_eq!(workspace.land(&to("muster/x", None, &new)).await.unwrap(), Landing::Moved);
        assert_eq!(mirror.tip("muster/x").await.unwrap(), Some(new));
        assert!(relay.carried.load(Relaxed) < 2000, "{:?}", relay.carried);
    });
}

#[test]
fn history_past_the_end_of_a_shallow_worker_is_sent_when_a_merge_needs_it() {
    isolated(async {
        repo("full", "echo 0 >a; commit; git branch side; echo 1 >a");
        sh(&home(), "git clone -q --depth=1 \"file://$PWD/full\" app");
        let (origin, (relay, mirror)) = (home().join("app"), Nearby::serving("app").await);
        start(&mirror).await;
        sh(&origin, "git fetch -q --unshallow; git switch -qc side @^; echo 1 >b; commit; git switch -q main");
        sh(&origin, "git merge -q --no-edit side");
        relay.turn_to_a_new_replica(&origin).await;
        let (workspace, base) = start(&mirror).await;
        workspace.show_as_head(&base).await.unwrap();
        assert_eq!(sh(workspace.tree(), "git rev-list --count @"), "4");
    });
}

#[test]
fn what_is_incomplete_malformed_or_drops_history_is_not_taken() {
    isolated(async {
        let origin = repo("app", "echo 0 >a; commit; echo 1 >a");
        let mirror = mirror(&origin).await;
        let (workspace, base) = start(&mirror).await;
        let first = edit(&workspace, &base, "echo 2 >a").await;
        let second = edit(&workspace, &first, "echo 3 >a").await;
        let tree = workspace.tree_of(&first).await.unwrap();
        let orphan = workspace.commit(&tree, &[], "Start again", Timestamp(0)).await.unwrap();
        let whole = workspace.pack(&second, &[]).await.unwrap();
        let cases = [
            ("not a pack", &second, "These bytes are not a pack of objects at all.".into()),
            ("cut short", &second, whole.slice(..whole.len() - 30)),
            ("without its parent", &second, workspace.pack(&second, std::slice::from_ref(&first)).await.unwrap()),
            ("of another commit", &second, workspace.pack(&first, &[]).await.unwrap()),
            ("a tree", &tree, whole.clone()),
            ("another history", &orphan, workspace.pack(&orphan, &[]).await.unwrap()),
        ];
        for (case, new, pack) in cases {
            let delivery = Delivery { change: to("main", Some(&base), new), builds_on: vec![base.clone()] };
            let taken = mirror.receive(home().join("in"), &delivery, stream::iter([Ok(pack)]).boxed()).await.map(drop);
            assert!(matches!(taken, Err(Error::Unsound(_))), "{case}: {taken:?}");
        }
    });
}

#[test]
fn a_worker_is_told_no_part_of_an_address() {
    isolated(async {
        let origin = repo("private-place", "echo 1 >a");
        sh(&home(), "mkdir private-plain; git init -q private-empty");
        let mut errors = vec![mirror(&origin).await.base(Some("nowhere")).await.unwrap_err()];
        for url in ["private-gone", "private-plain", "private-empty", &remote(&home().join("private-gone"))] {
            errors.extend(mirrors().open(url).await.err());
        }
        assert_eq!(errors.len(), 5);
        for error in errors {
            let told = error.without_addresses("app");
            assert!(error.to_string().contains("private"), "{error}");
            assert!(told.contains("the repo app") && !told.contains("private") && !told.contains('/'), "{told}");
        }
    });
}
