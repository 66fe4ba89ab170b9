//! What people ask of the coordinator. Each is answered only once its effect is on disk.

use serde::{Deserialize, Serialize};

use crate::{Agent, Comment, Costed, Money, Repo, Task, TaskId, TaskSpec};

requests! {
    "coordinator.task.create": CreateTask => Created;
    "coordinator.task.update": UpdateTask => Costed<Task>;
    "coordinator.task.cancel": CancelTask => Costed<Task>;
    "coordinator.task.retry": RetryTask => Costed<Task>;
    "coordinator.task.approve": ApproveTask => Costed<Task>;
    "coordinator.task.comment": AddComment => Commented;
    "coordinator.task.attend": Attend => ();
    "coordinator.agent.put": PutAgent => ();
    "coordinator.agent.remove": RemoveAgent => ();
    "coordinator.repo.put": PutRepo => ();
    "coordinator.repo.remove": RemoveRepo => ();
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreateTask {
    pub spec: TaskSpec,
    pub once: Once,
}

/// When a repeated request gives the task that the first one made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Once {
    Never,
    /// When it has the same key. Another spec under that key is a conflict.
    ByKey(String),
    /// While a task with the same words, repo and agent is unfinished. It takes on the request's budget, setup and
    /// check, and is retried unless it waits for an answer or an approval.
    WhileUnfinished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Created {
    pub task: Costed<Task>,
    pub is_new: bool,
}

/// Sets what is given. A new budget resumes work that had run out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UpdateTask {
    pub task: TaskId,
    pub budget: Option<Money>,
    pub priority: Option<i32>,
    pub check: Option<String>,
}

/// Cancels a task and its children. Their journals and files are kept, for a retry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CancelTask(pub TaskId);

/// Carries on with a task that has failed, was cancelled or needs input, from where it stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RetryTask(pub TaskId);

/// Consents to the change of protected files that a task, or a child of it, is waiting with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ApproveTask(pub TaskId);

/// A person's comment. It resumes a task in `needs_input`; on a goal that waits for a part, that part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddComment {
    pub task: TaskId,
    pub body: String,
    /// A repeat with this key gives the first comment. Another task or body under it is a conflict.
    pub key: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commented {
    pub comment: Comment,
    pub is_new: bool,
}

/// All the goals that someone is watching. An on-demand fleet works on these and sets the others aside.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attend(pub Vec<TaskId>);

/// Creates or replaces an agent that the configuration does not declare.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PutAgent(pub Agent);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoveAgent(pub String);

/// Creates or replaces a repo that the configuration does not declare.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PutRepo(pub Repo);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoveRepo(pub String);
