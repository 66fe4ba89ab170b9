use std::ops::ControlFlow;

/// The most that a file tool returns, before its closing note. The sandbox keeps as much of a command's output.
pub const OUTPUT_BYTES: usize = 30_000;

/// Lines for the model, as many as fit.
#[derive(Default)]
pub struct Output {
    text: String,
    full: bool,
}

impl Output {
    /// Breaks once a line does not fit.
    pub fn push(&mut self, line: &str) -> ControlFlow<()> {
        self.full |= self.text.len() + line.len() >= OUTPUT_BYTES;
        if self.full {
            return ControlFlow::Break(());
        }
        self.text.extend([line, "\n"]);
        ControlFlow::Continue(())
    }

    pub fn finish(self, if_empty: &str, if_full: &str) -> String {
        match self {
            Self { text, full: true } => format!("{text}[{if_full}]"),
            Self { text, .. } if text.is_empty() => if_empty.into(),
            Self { text, .. } => text,
        }
    }
}
