//! The tools that work on an agent's files. Every error here is written for the model, and says what to do instead.

mod call;
mod edit_file;
mod folder;
mod list_files;
mod output;
mod read_file;
mod search;
mod shell;
#[cfg(test)]
mod tests;
mod text;
mod walk;
mod write_file;

use std::pin::Pin;

use muster_protocol::ToolSpec;

pub use call::{describe, parse};
pub use folder::Folder;

pub static TOOLS: &[Tool] =
    &[read_file::TOOL, write_file::TOOL, edit_file::TOOL, list_files::TOOL, search::TOOL, shell::TOOL];

pub struct Tool {
    pub spec: ToolSpec<'static>,
    pub effect: Effect,
    /// For live progress: a verb, and the argument that follows it.
    label: (&'static str, &'static str),
    action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// It may have changed files, even if it failed.
    Writes,
}

type Outcome = Result<String, String>;
type Running<'a> = Pin<Box<dyn Future<Output = Outcome> + Send + 'a>>;

#[derive(Clone, Copy)]
enum Action {
    Blocking(fn(&Folder, &str) -> Outcome),
    Async(for<'a> fn(&'a Folder, &'a str) -> Running<'a>),
}

impl Tool {
    pub async fn run(&self, folder: &Folder, arguments: &str) -> Result<String, String> {
        match self.action {
            Action::Async(run) => run(folder, arguments).await,
            Action::Blocking(run) => {
                let (folder, arguments) = (folder.clone(), arguments.to_owned());
                let finished = tokio::task::spawn_blocking(move || run(&folder, &arguments)).await;
                finished.map_err(|cause| format!("The tool broke down ({cause}). Try another way."))?
            }
        }
    }
}
