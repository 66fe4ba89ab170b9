use crate::{Lease, TaskId, Timestamp};

/// A stretch of a goal's work that has ended. Its place in the trace follows from its ids, on whatever host it ran.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub goal: TaskId,
    pub task: TaskId,
    pub of: Spanned,
    pub name: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub attributes: Vec<(&'static str, String)>,
    pub failed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spanned {
    /// Under its goal, unless it is the goal.
    Task,
    /// One holder's turn at a run, under its task.
    Lease(Lease),
    /// Under its lease.
    Step(Lease, u32),
}
