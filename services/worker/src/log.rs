use std::{
    collections::VecDeque,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// With `LINE_CHARS`, this keeps a renewal a small message.
const KEPT_LINES: usize = 100;
const LINE_CHARS: usize = 500;

/// Keeps the newest lines of the log until a renewal takes them to the fleet. Each write must be whole lines.
#[derive(Clone, Default)]
pub struct LogTail(Arc<Mutex<VecDeque<String>>>);

impl LogTail {
    fn lines(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn take(&self) -> Vec<String> {
        self.lines().drain(..).collect()
    }

    /// For lines that did not arrive.
    pub(crate) fn put_back(&self, older: Vec<String>) {
        let mut lines = self.lines();
        let room = KEPT_LINES.saturating_sub(lines.len());
        older.into_iter().rev().take(room).for_each(|line| lines.push_front(line));
    }
}

impl io::Write for LogTail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut lines = self.lines();
        lines.extend(String::from_utf8_lossy(bytes).lines().map(|line| line.chars().take(LINE_CHARS).collect()));
        let excess = lines.len().saturating_sub(KEPT_LINES);
        lines.drain(..excess);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
