//! Colours by meaning. Each cleans its text; printing drops the colour where it is not wanted.

use console::Style;
use muster_api::views::Event;
use muster_protocol::{EventKind, TaskStatus};

use super::{clean, one_line};

pub fn strong(text: &str) -> String {
    apply(Style::new().bold(), text)
}

pub fn faint(text: &str) -> String {
    apply(Style::new().dim(), text)
}

pub fn good(text: &str) -> String {
    apply(Style::new().green(), text)
}

pub fn bad(text: &str) -> String {
    apply(Style::new().red(), text)
}

pub fn waiting(text: &str) -> String {
    apply(Style::new().yellow(), text)
}

/// For what is under way, and for commands to type.
pub fn active(text: &str) -> String {
    apply(Style::new().cyan(), text)
}

/// A command in the middle of a sentence.
pub fn command(text: &str) -> String {
    format!("`{}`", active(text))
}

pub fn by_status(status: TaskStatus, text: &str) -> String {
    match status {
        TaskStatus::Inbox | TaskStatus::Assigned | TaskStatus::Cancelled => faint(text),
        TaskStatus::InProgress | TaskStatus::Review => active(text),
        TaskStatus::NeedsInput => waiting(text),
        TaskStatus::Done => good(text),
        TaskStatus::Failed => bad(text),
    }
}

pub fn status(status: TaskStatus) -> String {
    by_status(status, status.into())
}

/// An event's text, coloured if it deserves a look.
pub fn by_event(event: &Event) -> String {
    let text = one_line(&event.text);
    match event.kind {
        EventKind::Notice | EventKind::RunInterrupted => waiting(&text),
        EventKind::TaskStatus if event.status.is_settled() => by_status(event.status, &text),
        _ => text,
    }
}

fn apply(style: Style, text: &str) -> String {
    if text.is_empty() { String::new() } else { style.force_styling(true).apply_to(clean(text)).to_string() }
}
