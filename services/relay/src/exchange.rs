//! One request and its answer, with beats for as long as it takes.

use std::{convert::Infallible, sync::Arc};

use axum::{
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{HeaderMap, header},
};
use futures::{FutureExt, StreamExt, stream};
use muster_git::Pack;
use muster_protocol::{
    Bearer, Digest, Enrolment, Lease, Scope,
    messages::{AdmitRun, AdmittedRun, Authenticate, Fault},
};
use muster_trust::Secret;
use muster_uplink::wire::{self, Ask, BEAT, Frame, Frames, Hello, Outgoing};

use crate::Settings;

/// A request to join holds only a name and a digest.
const JOIN_BYTES: usize = 1024;

pub trait Serve: Ask + 'static {
    fn serve(self, visit: &mut Visit) -> impl Future<Output = Result<Self::Reply, Fault>> + Send;
}

pub struct Visit {
    pub caller: Caller,
    /// What follows the request.
    pub upload: Pack,
    /// What is to follow the reply.
    pub sequel: Outgoing,
}

pub struct Caller {
    pub relay: Arc<Settings>,
    pub credential: Digest,
    /// Absent for the standing join token, which the coordinator does not know.
    pub bearer: Option<Bearer>,
}

impl Caller {
    pub async fn identify(relay: Arc<Settings>, headers: &HeaderMap) -> Result<Self, Fault> {
        let text = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let secret = text.and_then(|text| Secret::parse(text).ok());
        let credential = secret.ok_or_else(|| Fault::Denied("the request has no token".into()))?.digest();
        let standing = relay.secrets.standing_join_token().inspect_err(|error| tracing::warn!("{error}"));
        let bearer = match standing.ok().flatten() {
            Some(standing) if standing == credential => None,
            _ => Some(relay.ask(&Authenticate(credential.clone())).await?),
        };
        Ok(Self { relay, credential, bearer })
    }

    pub fn worker(&self) -> Result<&Enrolment, Fault> {
        match &self.bearer {
            Some(Bearer::Worker(enrolment)) => Ok(enrolment),
            _ => Err(Fault::Denied("only a worker that has joined may use the relay".into())),
        }
    }

    /// A worker may send anything. A join token may only join, and no other token may do even that.
    async fn may_send(&self, path: &str, body: Body) -> Result<Body, Fault> {
        match &self.bearer {
            Some(Bearer::Token(token)) if token.scope != Scope::Join => {
                let scope = token.scope;
                Err(Fault::Denied(format!("the token's scope is {scope}; a worker needs one whose scope is join")))
            }
            None | Some(Bearer::Token(_)) if path == Hello::PATH => {
                let unread = |_| Fault::Invalid(format!("the request was cut off, or is over {JOIN_BYTES} bytes"));
                to_bytes(body, JOIN_BYTES).await.map(Body::from).map_err(unread)
            }
            _ => self.worker().map(|_| body),
        }
    }

    pub async fn run(&self, lease: Lease) -> Result<AdmittedRun, Fault> {
        self.relay.ask(&AdmitRun { credential: self.credential.clone(), lease }).await
    }
}

/// The work is done by the response's body, so it stops when the worker hangs up.
pub async fn exchange<A: Serve>(State(relay): State<Arc<Settings>>, request: Request) -> Body {
    let work = async move {
        let (head, body) = request.into_parts();
        // Before the body, so that only a worker can make the relay hold a large one.
        let caller = Caller::identify(relay, &head.headers).await?;
        let mut frames = Frames::new(caller.may_send(A::PATH, body).await?.into_data_stream());
        let ask: A = frames.message().await?;
        let mut visit = Visit { caller, upload: frames.into_pack(), sequel: stream::empty().boxed() };
        Ok((ask.serve(&mut visit).await?, visit.sequel))
    };
    let answer = work.map(|done| match done {
        Ok((reply, sequel)) => wire::message(&reply).chain(sequel).boxed(),
        Err(fault) => stream::iter([<Frame>::Fault(fault).encode()]).boxed(),
    });
    let with_beats = stream::unfold(answer.flatten_stream().boxed(), |mut answer| async move {
        let frame = tokio::time::timeout(BEAT, answer.next()).await.unwrap_or_else(|_| Some(<Frame>::Beat.encode()))?;
        Some((Ok::<_, Infallible>(frame), answer))
    });
    Body::from_stream(with_beats)
}
