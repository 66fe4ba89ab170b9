//! Standard error. On a terminal it has a tree at its foot, redrawn in place; in a pipe, only lines.

use std::time::Instant;

use console::Term;

use super::Board;
use crate::terminal::{self, coloured_for_stderr, write_to_stderr};

pub struct Screen {
    terminal: Option<Term>,
    started: Instant,
    /// The lines of the tree that are on show.
    drawn: usize,
}

impl Screen {
    pub fn new() -> Self {
        let can_redraw = |terminal: &Term| terminal.is_term() && !console::is_dumb();
        Self { terminal: Some(Term::stderr()).filter(can_redraw), started: Instant::now(), drawn: 0 }
    }

    pub fn is_live(&self) -> bool {
        self.terminal.is_some()
    }

    pub fn draw(&mut self, board: &Board) {
        let Some((rows, columns)) = self.terminal.as_ref().map(Term::size) else { return };
        // A line that wraps, or scrolls out of the window, could not be erased.
        let lines = board.lines(self.started.elapsed(), usize::from(columns.max(2) - 1), usize::from(rows.max(2) - 1));
        write_to_stderr(&format!("{}{}\n", self.eraser(), coloured_for_stderr(&lines.join("\n"))));
        self.drawn = lines.len();
    }

    /// Prints a line that stays, above the tree.
    pub fn print(&mut self, line: &str) {
        self.clear();
        terminal::note(line);
    }

    pub fn clear(&mut self) {
        write_to_stderr(&self.eraser());
        self.drawn = 0;
    }

    /// Leaves the tree where it is.
    pub fn release(&mut self) {
        self.drawn = 0;
    }

    fn eraser(&self) -> String {
        if self.drawn == 0 { String::new() } else { format!("\r\x1b[{}A\x1b[J", self.drawn) }
    }
}
