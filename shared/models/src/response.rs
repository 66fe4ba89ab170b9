//! Reads a response's body, within bounds of size and silence.

use std::{num::NonZeroUsize, time::Duration};

use bytes::Bytes;
use muster_http::root_cause;
use muster_protocol::{Provider, Reply};
use reqwest::{Response, header::CONTENT_TYPE};
use sse_core::{SseDecoder, SseEvent};
use tokio::time::timeout;

use crate::{
    Error,
    protocols::{Decoder, Fault, Flow},
    refusal::Refusal,
};

/// On the wire, where each token of a stream comes in about 300 bytes of wrapping.
pub const REPLY_BYTES: NonZeroUsize = NonZeroUsize::new(64 * 1024 * 1024).unwrap();
const REFUSAL_BYTES: usize = 64 * 1024;
/// How long a whole reply waits for the end of its body, without which the connection cannot be used again.
const LINGER: Duration = Duration::from_millis(250);

pub async fn refusal(response: Response, patience: Duration) -> Refusal {
    let (url, status, headers) = (Some(response.url().clone()), response.status(), response.headers().clone());
    // The status is enough to go on, should the body be lost.
    let body = Body { response, patience, room: REFUSAL_BYTES }.text().await.unwrap_or_default();
    Refusal { url, status, headers, body }
}

pub async fn reply(response: Response, decoder: Box<dyn Decoder + '_>, provider: &Provider) -> Result<Reply, Error> {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if content_type.starts_with("text/html") {
        return Err(Error::fatal("the server answered with a web page. Check base_url, which ends in /v1"));
    }
    let is_whole = content_type.starts_with("application/json");
    let mut body = Body { response, patience: provider.idle_timeout, room: REPLY_BYTES.get() };
    let explain = |fault: Fault| fault.explain(provider);
    if is_whole {
        return decoder.whole(&body.text().await?).map_err(explain);
    }
    let mut stream = Stream::new(decoder);
    while let Some(chunk) = body.chunk().await? {
        if stream.feed(&chunk).map_err(explain)? == Flow::Done {
            let _ = timeout(LINGER, body.text()).await;
            break;
        }
    }
    stream.finish().map_err(explain)
}

struct Body {
    response: Response,
    patience: Duration,
    room: usize,
}

impl Body {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let chunk = timeout(self.patience, self.response.chunk()).await.map_err(|_| Error::silent(self.patience))?;
        let chunk = chunk.map_err(|error| {
            Error::passing(format!("the reply was cut off: {}. Try again", root_cause(&error))).billed()
        })?;
        self.room = self.room.checked_sub(chunk.as_ref().map_or(0, Bytes::len)).ok_or_else(|| {
            let mebibytes = REPLY_BYTES.get() >> 20;
            Error::fatal(format!("the reply is over {mebibytes} MiB. Check that the server obeys max_tokens")).billed()
        })?;
        Ok(chunk)
    }

    async fn text(&mut self) -> Result<String, Error> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Turns the bytes of server-sent events into a reply.
pub struct Stream<'a> {
    events: SseDecoder,
    decoder: Box<dyn Decoder + 'a>,
    flow: Flow,
}

impl<'a> Stream<'a> {
    pub fn new(decoder: Box<dyn Decoder + 'a>) -> Self {
        Self { events: SseDecoder::with_limit(REPLY_BYTES), decoder, flow: Flow::More }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<Flow, Fault> {
        while self.flow == Flow::More
            && let Some(event) = self.events.next(&mut bytes)
        {
            if let SseEvent::Message(event) = event.map_err(|error| Fault::Malformed(error.to_string()))?
                && !event.data.trim().is_empty()
            {
                self.flow = self.decoder.event(event.data.trim())?;
            }
        }
        Ok(self.flow)
    }

    pub fn finish(mut self) -> Result<Reply, Fault> {
        // Some servers leave out the blank line after their last event.
        self.feed(b"\n\n")?;
        self.decoder.finish(self.flow)
    }
}
