use std::io::{self, BufRead};

pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// Git's test, on the start of the file: text holds no NUL.
pub fn is_binary(file: &mut impl BufRead) -> io::Result<bool> {
    Ok(file.fill_buf()?.contains(&0))
}
