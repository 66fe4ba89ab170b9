//! What a NATS server sends.

use std::{io, str};

use async_nats::Subject;
use bytes::{Buf, Bytes, BytesMut};

/// Far more than a server lets a client send in one line.
const LINE_BYTES: usize = 1024 * 1024;
const MALFORMED: &str = "the headers cannot be read: send NATS/1.0, then lines of NAME: VALUE, all in UTF-8";

#[derive(Debug, PartialEq)]
pub enum Op {
    Info(Bytes),
    Message(Heard),
    Ping,
    Pong,
    Refusal(String),
    Other,
}

/// A message from a guest.
#[derive(Debug, PartialEq)]
pub struct Heard {
    pub subject: String,
    /// Unless it names none that can be published to.
    pub inbox: Option<Subject>,
    headers: Bytes,
    pub payload: Bytes,
}

impl Heard {
    pub fn size(&self) -> usize {
        self.subject.len() + self.inbox.as_deref().map_or(0, str::len) + self.headers.len() + self.payload.len()
    }

    /// Fails if any header is malformed, since that may be the one that was meant.
    pub fn header(&self, wanted: &str) -> Result<Option<&str>, &'static str> {
        let mut lines = str::from_utf8(&self.headers).map_err(|_| MALFORMED)?.lines();
        if lines.next().is_some_and(|version| !version.starts_with("NATS/1.0")) {
            return Err(MALFORMED);
        }
        lines.filter(|line| !line.is_empty()).try_fold(None, |found, line| {
            let (name, value) = line.split_once(':').filter(|(name, _)| is_word(name)).ok_or(MALFORMED)?;
            Ok(found.or((name == wanted).then(|| value.trim())))
        })
    }
}

fn is_word(text: &str) -> bool {
    !text.contains(|c: char| c.is_whitespace() || c.is_control())
}

/// Takes the first operation, if all of it has come. It fails only on what no guest can make a server send.
pub fn take(buffer: &mut BytesMut) -> io::Result<Option<Op>> {
    let foreign = || io::Error::other("the server does not speak NATS");
    let Some(end) = buffer.iter().position(|&byte| byte == b'\n') else {
        return if buffer.len() > LINE_BYTES { Err(foreign()) } else { Ok(None) };
    };
    let line = buffer[..end].trim_ascii_end();
    let words: Vec<_> = line.split(|&byte| byte == b' ').filter(|word| !word.is_empty()).collect();
    let (subject, inbox, header_size, size) = match words[..] {
        [b"MSG", subject, _, ref inbox @ .., size] => (subject, inbox, &b"0"[..], size),
        [b"HMSG", subject, _, ref inbox @ .., header_size, size] => (subject, inbox, header_size, size),
        _ => {
            let op = match line {
                b"PING" => Op::Ping,
                b"PONG" => Op::Pong,
                [b'I', b'N', b'F', b'O', info @ ..] => Op::Info(Bytes::copy_from_slice(info)),
                [b'-', b'E', b'R', b'R', why @ ..] => Op::Refusal(String::from_utf8_lossy(why).trim().into()),
                _ => Op::Other,
            };
            buffer.advance(end + 1);
            return Ok(Some(op));
        }
    };
    let number = |word| Some(str::from_utf8(word).ok()?.parse::<u32>().ok()? as usize);
    let sizes = number(header_size).zip(number(size)).filter(|(header_size, size)| header_size <= size);
    let (header_size, size) = sizes.ok_or_else(foreign)?;
    let (start, whole) = (end + 1, end + 1 + size + "\r\n".len());
    if buffer.len() < whole {
        return Ok(None);
    }
    let subject = String::from_utf8_lossy(subject).into_owned();
    let inbox = inbox.first().and_then(|inbox| str::from_utf8(inbox).ok()).filter(|inbox| is_word(inbox));
    let inbox = inbox.map(Subject::from);
    // Copied, so that a small message which waits does not keep a large buffer.
    let mut payload = Bytes::copy_from_slice(&buffer[start..start + size]);
    buffer.advance(whole);
    Ok(Some(Op::Message(Heard { subject, inbox, headers: payload.split_to(header_size), payload })))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heard(subject: &str, inbox: Option<&str>, headers: &'static [u8], payload: &'static str) -> Heard {
        Heard {
            subject: subject.into(),
            inbox: inbox.map(Subject::from),
            headers: headers.into(),
            payload: payload.into(),
        }
    }

    #[test]
    fn operations_are_the_same_however_the_bytes_are_cut() {
        let bytes = b"INFO {}\r\nMSG a 1 6\r\nPING\r\n\r\nPING\r\nHMSG \xe9\r 1 b 1 3\r\n\xff{}\r\nMSG a 1 \xe9 0\r\n\r\n-ERR 'no'\r\n";
        let expected = [
            Op::Info(" {}".into()),
            Op::Message(heard("a", None, b"", "PING\r\n")),
            Op::Ping,
            Op::Message(heard("\u{fffd}\r", Some("b"), b"\xff", "{}")),
            Op::Message(heard("a", None, b"", "")),
            Op::Refusal("'no'".into()),
        ];
        for size in 1..=bytes.len() {
            let (mut buffer, mut ops) = (BytesMut::new(), Vec::new());
            for chunk in bytes.chunks(size) {
                buffer.extend_from_slice(chunk);
                ops.extend(std::iter::from_fn(|| take(&mut buffer).unwrap()));
            }
            assert_eq!(ops, expected);
        }
    }

    #[test]
    fn a_header_is_found_only_among_sound_ones() {
        for (headers, expected) in [
            (&b""[..], Ok(None)),
            (b"NATS/1.0\r\n\r\n", Ok(None)),
            (b"NATS/1.0\r\nA: b\r\nId:  caf\xc3\xa9:1 \r\nId: 2\r\n\r\n", Ok(Some("caf\u{e9}:1"))),
            (b"NATS/1.0\r\nId: caf\xe9\r\n\r\n", Err(MALFORMED)),
            (b"NATS/1.0\r\nId 1\r\n\r\n", Err(MALFORMED)),
            (b"NATS/1.0\r\nId : 1\r\n\r\n", Err(MALFORMED)),
            (b"Id: 1\r\n\r\n", Err(MALFORMED)),
        ] {
            assert_eq!(heard("a", None, headers, "").header("Id"), expected);
        }
    }
}
