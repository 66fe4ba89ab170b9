//! What differs between two commits.

use std::collections::HashSet;

use muster_protocol::Oid;

use crate::command::{Call, id, is_id, records, text};
use crate::error::Result;
use crate::workspace::Workspace;

/// `merge` labels its markers with commit ids, which tells them from those in a repo's own tests and documents.
const MARKER: &str = "^(<{7,}|>{7,}) [0-9a-f]{40}";
const FILE_START: &str = "diff --git ";
/// More than the words of `notice` take.
const NOTICE_FRAME: usize = 64;
const CUT: &str = "[cut]\n";
/// Less than this of a file's diff shows little but its header.
const LEAST_SHARE: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Edited,
    Deleted,
}

impl Workspace {
    /// A renamed file is one deleted and one added.
    pub async fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<Change>> {
        let listing = self.diff_tree(&["-z", "--name-status"], from, to).await?.run().await?;
        let fields: Vec<&[u8]> = records(&listing).collect();
        let change = |&[status, path]: &[&[u8]; 2]| {
            let kind = match status {
                b"A" => ChangeKind::Added,
                b"D" => ChangeKind::Deleted,
                _ => ChangeKind::Edited,
            };
            Change { path: text(path), kind }
        };
        Ok(fields.as_chunks().0.iter().map(change).collect())
    }

    /// A patch of at most `limit` bytes. If it does not fit, the longest files are cut, and its last line names them.
    pub async fn diff(&self, from: &Oid, to: &Oid, limit: usize) -> Result<String> {
        let mut patch = Patch { limit, share: limit, files: Vec::new(), line: Vec::new(), held: 0 };
        let call = self.diff_tree(&["-p", "--no-ext-diff", "--no-textconv"], from, to).await?;
        call.stream(|chunk| patch.read(chunk)).await?.success()?;
        Ok(patch.finish())
    }

    /// The files in which a conflict from `merge` was left as it was.
    pub async fn unresolved(&self, from: &Oid, to: &Oid) -> Result<Vec<String>> {
        let touched = self.diff_tree(&["-z", "--name-only", "-G", MARKER], from, to).await?.run().await?;
        let mut unresolved = Vec::new();
        if !touched.is_empty() {
            // That list also has the files from which markers were removed.
            let search = self.git().await?.call("grep", &["-z", "-l", "-E", "-e", MARKER, id(to)?, "--"]);
            let found = search.answer().await?.unwrap_or_default();
            let marked: HashSet<&str> = found.split('\0').filter_map(|name| name.get(to.0.len() + 1..)).collect();
            unresolved.extend(records(&touched).map(text).filter(|path| marked.contains(path.as_str())));
        }
        // A file that met a folder of the same name was moved to `NAME~COMMIT`.
        let added = self.changes(from, to).await?.into_iter().filter(|change| change.kind == ChangeKind::Added);
        unresolved
            .extend(added.map(|c| c.path).filter(|path| path.rsplit_once('~').is_some_and(|(_, end)| is_id(end))));
        unresolved.sort();
        unresolved.dedup();
        Ok(unresolved)
    }

    async fn diff_tree(&self, options: &[&str], from: &Oid, to: &Oid) -> Result<Call> {
        let arguments = [&["-r", "--no-renames", "--ignore-submodules=none"], options, &[id(from)?, id(to)?, "--"]];
        Ok(self.git().await?.call("diff-tree", &arguments.concat()))
    }
}

/// A patch as it streams in, with no more of each file kept than could be shown.
struct Patch {
    limit: usize,
    /// The most that is kept of one file. It shrinks as more files come.
    share: usize,
    files: Vec<FilePatch>,
    line: Vec<u8>,
    held: usize,
}

struct FilePatch {
    name: String,
    start: String,
    size: usize,
}

impl Patch {
    fn read(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            if self.line.len() <= self.limit.max(FILE_START.len()) {
                self.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                let line = text(&std::mem::take(&mut self.line));
                self.add(&line);
            }
        }
    }

    fn add(&mut self, line: &str) {
        if let Some(names) = line.strip_prefix(FILE_START) {
            // Both halves of `a/NAME b/NAME` are the same length.
            let first = &names[..names.floor_char_boundary(names.len().saturating_sub(2) / 2)];
            self.files.push(FilePatch { name: first.replacen("a/", "", 1), start: String::new(), size: 0 });
        }
        let Some(file) = self.files.last_mut() else { return };
        let kept = &line[..line.floor_char_boundary(self.share.saturating_sub(file.size))];
        file.start += kept;
        file.size += line.len();
        self.held += kept.len();
        if self.held > self.limit.saturating_mul(2).saturating_add(2 * LEAST_SHARE * self.files.len()) {
            self.share = self.fair_share(self.limit);
            for file in &mut self.files {
                file.start.truncate(file.start.floor_char_boundary(self.share));
                file.start.shrink_to_fit();
            }
            self.held = self.files.iter().map(|file| file.start.len()).sum();
        }
    }

    /// The largest size to which the files can be cut and fit in `room`.
    fn fair_share(&self, mut room: usize) -> usize {
        let mut sizes: Vec<usize> = self.files.iter().map(|file| file.size).collect();
        sizes.sort_unstable();
        for (done, &size) in sizes.iter().enumerate() {
            let share = room / (sizes.len() - done);
            if size > share {
                return share.max(LEAST_SHARE);
            }
            room -= size;
        }
        self.limit
    }

    fn finish(self) -> String {
        if self.files.iter().map(|file| file.size).sum::<usize>() <= self.limit {
            return self.files.into_iter().map(|file| file.start).collect();
        }
        let longest_notice = self.files.iter().map(|file| file.name.len() + ", ".len()).sum::<usize>() + NOTICE_FRAME;
        let room = self.limit - longest_notice.min(self.limit / 4);
        let share = self.fair_share(room);
        let (mut patch, mut cut) = (String::new(), Vec::new());
        for file in &self.files {
            let allowed = share.min(room - patch.len());
            if file.size <= allowed {
                patch += &file.start;
                continue;
            }
            cut.push(file.name.as_str());
            if allowed >= LEAST_SHARE {
                patch += file.start[..file.start.floor_char_boundary(allowed - CUT.len() - 1)].trim_end_matches('\n');
                patch += "\n";
                patch += CUT;
            }
        }
        patch += &notice(&cut, self.limit - patch.len());
        patch.truncate(patch.floor_char_boundary(self.limit));
        patch
    }
}

/// Names as many of the files as fit in `room`, and counts the rest.
fn notice(names: &[&str], room: usize) -> String {
    let rest = |count: usize| format!(" and {count} more]\n");
    let mut notice = String::from("[Not shown in full:");
    let room = room.saturating_sub(rest(names.len()).len());
    for (shown, name) in names.iter().enumerate() {
        let item = format!("{} {name}", if shown == 0 { "" } else { "," });
        if notice.len() + item.len() > room {
            return notice + &rest(names.len() - shown);
        }
        notice += &item;
    }
    notice + "]\n"
}
