//! One file for each way in which the state changes.

mod access;
mod advance;
mod attend;
mod cancel;
mod commit;
mod create;
mod enrol;
mod lease;
mod observe;
mod open;
mod pools;
mod relay;
mod resume;
mod sweep;
mod update;
mod validate;

use std::fmt::Display;

use muster_protocol::{Task, TaskId, messages::Fault};

pub use self::{advance::Advance, sweep::Sweep};
use crate::books::Books;

/// Changes the books, and acts on nothing. There is no undo, so it refuses before it changes anything.
pub trait Transition: Send + 'static {
    type Output: Send;

    fn apply(self, books: &mut Books) -> impl Future<Output = Result<Self::Output>> + Send;
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Goes to the caller; the rest of the batch is unharmed.
    #[error(transparent)]
    Refused(#[from] Fault),
    /// Loses the whole transaction.
    #[error(transparent)]
    Store(#[from] muster_store::Error),
}

pub fn no_such_task(id: impl Display) -> Fault {
    Fault::NotFound(format!("there is no task {id}; `muster task list` shows them all"))
}

/// A task that a caller has named.
async fn named_task(books: &mut Books, id: TaskId) -> Result<Task> {
    Ok(books.find_task(id).await?.ok_or_else(|| no_such_task(id))?.clone())
}

/// A task, then its children.
fn tree(task: &Task) -> impl Iterator<Item = TaskId> {
    std::iter::once(task.id).chain(task.children.iter().copied())
}
