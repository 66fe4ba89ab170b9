//! Git through the relay.

use std::sync::Arc;

use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use muster_git::{Base, Delivery, Error, Identity, Landing, Pack, Relay, Result, Tag, Wanted};
use muster_protocol::{Lease, Oid, messages::Fault};

use crate::{
    link::Link,
    wire::{Ask, Fetch, GetBase, GetIdentity, GetTags, GetTip, IsCheckedOut, Land},
};

pub struct Origin {
    pub(crate) link: Arc<Link>,
    pub(crate) lease: Lease,
}

impl Origin {
    fn ask<'a, A: Ask + 'a>(&'a self, ask: A) -> BoxFuture<'a, Result<A::Reply>> {
        async move { self.link.insist(&ask).await.map_err(refused) }.boxed()
    }
}

impl Relay for Origin {
    fn identity(&self) -> BoxFuture<'_, Result<Identity>> {
        self.ask(GetIdentity(self.lease))
    }

    fn base(&self) -> BoxFuture<'_, Result<Base>> {
        self.ask(GetBase(self.lease))
    }

    fn tip<'a>(&'a self, branch: &'a str) -> BoxFuture<'a, Result<Option<Oid>>> {
        self.ask(GetTip(self.lease, branch.into()))
    }

    fn tags<'a>(&'a self, base: &'a Oid) -> BoxFuture<'a, Result<Vec<Tag>>> {
        self.ask(GetTags(self.lease, base.clone()))
    }

    fn is_checked_out<'a>(&'a self, branch: &'a str) -> BoxFuture<'a, Result<bool>> {
        self.ask(IsCheckedOut(self.lease, branch.into()))
    }

    fn fetch<'a>(&'a self, wanted: &'a Wanted) -> BoxFuture<'a, Result<(Vec<Oid>, Pack)>> {
        let fetch = async move { self.link.insist_with(&Fetch(self.lease, wanted.clone()), None).await };
        fetch.map_ok(|(shallow, rest)| (shallow, rest.into_pack())).map_err(refused).boxed()
    }

    fn land<'a>(
        &'a self,
        delivery: &'a Delivery,
        pack: &'a (dyn Fn() -> Pack + Sync),
    ) -> BoxFuture<'a, Result<Landing>> {
        let land = async move { self.link.insist_with(&Land(self.lease, delivery.clone()), Some(pack)).await };
        land.map_ok(|(landing, _)| landing).map_err(refused).boxed()
    }
}

fn refused(fault: Fault) -> Error {
    Error::Relay(fault.to_string())
}
