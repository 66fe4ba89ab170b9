//! Cuts long text to its head and tail.

use std::borrow::Cow;

/// Keeps at most `limit` bytes of `text`, half from each end, with a line between that says how much was left out.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let mut ends = Ends::new(limit);
    ends.push(text.as_bytes());
    ends.into_text().into()
}

/// The two ends of a stream, in bounded memory.
pub struct Ends {
    limit: usize,
    /// The first half of the limit, then the latest bytes.
    kept: Vec<u8>,
    total: u64,
}

impl Ends {
    pub fn new(limit: usize) -> Self {
        Self { limit, kept: Vec::new(), total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let head = self.limit / 2;
        self.total += bytes.len() as u64;
        for piece in bytes.chunks(self.limit.max(4096)) {
            self.kept.extend(piece);
            if let Some(excess) = self.kept.len().checked_sub(self.limit) {
                self.kept.drain(head..head + excess);
            }
        }
    }

    pub fn into_text(self) -> String {
        if self.total == self.kept.len() as u64 {
            return String::from_utf8_lossy(&self.kept).into_owned();
        }
        let (head, tail) = self.kept.split_at(self.limit / 2);
        // Leave out the characters that the two cuts went through.
        let head = &head[..head.len() - head.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len())];
        let tail = &tail[tail.iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count()..];
        let left_out = self.total - (head.len() + tail.len()) as u64;
        let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
        format!("{head}\n[… {left_out} bytes left out …]\n{tail}")
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_byte_is_kept_or_counted(text in "[aé€🦀]{0,60}", limit in 0..120usize, chunk in 1..50usize) {
            let clipped = clip(&text, limit);
            let mut ends = Ends::new(limit);
            text.as_bytes().chunks(chunk).for_each(|bytes| ends.push(bytes));
            prop_assert!(ends.kept.len() <= limit);
            prop_assert_eq!(&ends.into_text(), &clipped);

            if text.len() <= limit {
                prop_assert_eq!(&clipped, &text);
            } else {
                let head = &text[..text.floor_char_boundary(limit / 2)];
                let tail = &text[text.ceil_char_boundary(text.len() - limit.div_ceil(2))..];
                let left_out = text.len() - head.len() - tail.len();
                prop_assert_eq!(clipped, format!("{head}\n[… {left_out} bytes left out …]\n{tail}"));
            }
        }
    }
}
