//! Frames on a stream of bytes: a length of four bytes, then bincode.

use std::io;

use bincode::config::{self, Config};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream, stream::BoxStream};
use muster_git::Pack;
use muster_http::root_cause;
use muster_protocol::{limits::MESSAGE_BYTES, messages::Fault};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio_util::{codec::LengthDelimitedCodec, io::StreamReader};

/// Room for the largest message of the bus, and what is put round it.
const FRAME_BYTES: usize = MESSAGE_BYTES + 4096;
const LENGTH_BYTES: usize = size_of::<u32>();

#[derive(Serialize, Deserialize)]
pub enum Frame<T = ()> {
    Beat,
    Message(T),
    Data(Bytes),
    /// Ends the stream.
    Fault(Fault),
}

fn format() -> impl Config {
    config::standard().with_limit::<FRAME_BYTES>()
}

impl<T: Serialize> Frame<T> {
    /// One that cannot be sent becomes a fault that says why.
    pub fn encode(&self) -> Bytes {
        let mut bytes = vec![0; LENGTH_BYTES];
        let why = match bincode::serde::encode_into_std_write(self, &mut bytes, format()) {
            Ok(length @ ..=FRAME_BYTES) => {
                bytes[..LENGTH_BYTES].copy_from_slice(&(length as u32).to_be_bytes());
                return bytes.into();
            }
            Ok(length) => format!("a message of {length} bytes is over the limit of {MESSAGE_BYTES}"),
            Err(cause) => format!("a message cannot be encoded: {cause}"),
        };
        <Frame>::Fault(Fault::Invalid(why)).encode()
    }
}

/// Encoded frames that are going out.
pub type Outgoing = BoxStream<'static, Bytes>;

pub fn message(message: &impl Serialize) -> Outgoing {
    stream::iter([Frame::Message(message).encode()]).boxed()
}

pub fn data(pack: Pack) -> Outgoing {
    let failed = |error: muster_git::Error| <Frame>::Fault(Fault::Invalid(error.to_string()));
    pack.map(move |chunk| chunk.map_or_else(failed, Frame::Data).encode()).boxed()
}

/// The frames that are coming in. A broken connection is `Fault::Unavailable`.
pub struct Frames(BoxStream<'static, io::Result<bytes::BytesMut>>);

impl Frames {
    pub fn new<E>(body: impl Stream<Item = Result<Bytes, E>> + Send + 'static) -> Self
    where
        E: std::error::Error + 'static,
    {
        let reader = StreamReader::new(body.map_err(|error| io::Error::other(root_cause(&error))));
        Self(LengthDelimitedCodec::builder().max_frame_length(FRAME_BYTES).new_read(reader).boxed())
    }

    pub async fn message<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        loop {
            match self.next().await? {
                Some(Frame::Beat) => {}
                Some(Frame::Message(message)) => return Ok(message),
                Some(Frame::Fault(fault)) => return Err(fault),
                Some(Frame::Data(_)) => return Err(Fault::Invalid("a pack came in place of a message".into())),
                None => return Err(Fault::Unavailable("the connection ended before a message".into())),
            }
        }
    }

    /// The data that follows the message.
    pub fn into_pack(self) -> Pack {
        let chunks = stream::try_unfold(self, |mut frames| async move {
            loop {
                match frames.next().await? {
                    Some(Frame::Beat | Frame::Message(())) => {}
                    Some(Frame::Data(chunk)) => return Ok(Some((chunk, frames))),
                    Some(Frame::Fault(fault)) => return Err(fault),
                    None => return Ok(None),
                }
            }
        });
        let explain = |fault| match fault {
            Fault::Unavailable(cause) => muster_git::Error::Cut(cause),
            fault => muster_git::Error::Relay(fault.to_string()),
        };
        chunks.map_err(explain).boxed()
    }

    async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Frame<T>>, Fault> {
        let Some(bytes) = self.0.try_next().await.map_err(|cause| Fault::Unavailable(cause.to_string()))? else {
            return Ok(None);
        };
        match bincode::serde::borrow_decode_from_slice(&bytes, format()) {
            Ok((frame, _)) => Ok(Some(frame)),
            Err(cause) => Err(Fault::Invalid(format!(
                "a message cannot be decoded ({cause}): run the same release of Muster everywhere"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn byte_by_byte(bytes: &[u8]) -> Frames {
        let bytes: Vec<_> = bytes.iter().map(|&byte| Ok::<_, io::Error>(Bytes::from(vec![byte]))).collect();
        Frames::new(stream::iter(bytes))
    }

    #[tokio::test]
    async fn a_message_and_its_pack_arrive_between_beats_and_a_cut_message_is_only_unavailable() {
        let frames =
            [Frame::Beat, Frame::Message("é"), Frame::Data("PA".into()), Frame::Beat, Frame::Data("CK".into())];
        let frames = frames.map(|frame| frame.encode());
        let bytes = frames.concat();
        let mut whole = byte_by_byte(&bytes);
        assert_eq!(whole.message::<String>().await.unwrap(), "é");
        assert_eq!(whole.into_pack().try_collect::<Vec<_>>().await.unwrap().concat(), b"PACK");

        for cut in 0..frames[0].len() + frames[1].len() {
            let read = byte_by_byte(&bytes[..cut]).message::<String>().await;
            assert!(matches!(read, Err(Fault::Unavailable(_))), "{cut}: {read:?}");
        }
        let mut cut = byte_by_byte(&bytes[..bytes.len() - 1]);
        cut.message::<String>().await.unwrap();
        assert!(matches!(cut.into_pack().try_collect::<Vec<_>>().await, Err(muster_git::Error::Cut(_))));
    }
}
