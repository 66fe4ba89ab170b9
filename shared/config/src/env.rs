use std::{ffi::OsString, path::PathBuf};

use crate::Error;

/// The only way in to environment variables. An empty one counts as unset.
#[derive(Clone, Copy)]
pub struct Env<'a>(pub &'a (dyn Fn(&str) -> Option<OsString> + Sync));

impl Env<'_> {
    pub const PROCESS: Env<'static> = Env(&|name| std::env::var_os(name));

    /// Trimmed, since a key that was pasted or read from a file often ends in a newline.
    pub fn text(self, name: &str) -> Option<String> {
        Some(self.0(name)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn parsed<T>(self, name: &'static str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, Error> {
        self.text(name).map(|text| parse(&text).map_err(|problem| Error::Variable { name, problem })).transpose()
    }

    pub fn path(self, name: &str) -> Option<PathBuf> {
        self.0(name).filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    /// Replaces a leading `~`. Gives nothing if that takes a `HOME` and there is none.
    pub fn expand(self, path: PathBuf) -> Option<PathBuf> {
        match path.strip_prefix("~") {
            Ok(rest) => Some(self.path("HOME")?.join(rest)),
            Err(_) => Some(path),
        }
    }
}
