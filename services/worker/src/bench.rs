//! An agent's file tools and shell, on the folder that its run works in.

use std::path::{Path, PathBuf};

use muster_agent::{Halt, Nature, Toolbox};
use muster_git::{Saved, Workspace};
use muster_guard::Sandbox;
use muster_protocol::{Agent, Entry, Snapshot, ToolCall, ToolSpec, limits, messages::StepChanges};
use muster_tools::{Effect, Folder, TOOLS, Tool};

use crate::Host;

const MOST_NAMED_FILES: usize = 20;

#[derive(Default)]
pub struct Bench<'a> {
    folder: Option<Folder>,
    tools: Vec<&'static Tool>,
    /// Absent where changes are not snapshotted.
    workspace: Option<&'a Workspace>,
    files: Option<Snapshot>,
    _temp: Option<Temp>,
}

impl<'a> Bench<'a> {
    fn new(agent: &Agent, sandbox: Sandbox) -> Result<Self, Halt> {
        let place = sandbox.workspace.clone();
        let folder = Folder::open(sandbox).map_err(|cause| {
            Halt::Trouble(format!(
                "{} cannot work in {}: {cause}. Put that right, then retry.",
                agent.name,
                place.display()
            ))
        })?;
        let tools = TOOLS.iter().filter(|tool| agent.may_use(tool.spec.name)).collect();
        Ok(Self { folder: Some(folder), tools, ..Self::default() })
    }

    /// In a workspace that holds `files`.
    pub fn snapshotted(
        agent: &Agent,
        sandbox: Sandbox,
        workspace: &'a Workspace,
        files: Option<Snapshot>,
    ) -> Result<Self, Halt> {
        Ok(Self { workspace: Some(workspace), files, ..Self::new(agent, sandbox)? })
    }

    /// In the user's own folder, which is never rolled back.
    pub fn in_workdir(host: &Host, agent: &Agent, workdir: &Path) -> Result<Self, Halt> {
        let temp = host.new_folder();
        let bench = Self::new(agent, host.sandbox(workdir.into(), temp.clone()))?;
        Ok(Self { _temp: Some(Temp(temp)), ..bench })
    }

    pub fn for_reading(agent: &Agent, sandbox: Sandbox) -> Result<Self, Halt> {
        Self::new(agent, sandbox).map(Self::read_only)
    }

    pub fn read_only(mut self) -> Self {
        self.tools.retain(|tool| tool.effect == Effect::Reads);
        self
    }

    fn tool(&self, name: &str) -> Option<&'static Tool> {
        self.tools.iter().copied().find(|tool| tool.spec.name == name)
    }
}

impl Toolbox for Bench<'_> {
    fn specs(&self) -> Vec<ToolSpec<'static>> {
        self.tools.iter().map(|tool| tool.spec).collect()
    }

    fn nature(&self, tool: &str) -> Option<Nature> {
        Some(match (self.tool(tool)?.effect, self.workspace) {
            (Effect::Reads, _) => Nature::Reads,
            (Effect::Writes, Some(_)) => Nature::Repeatable,
            (Effect::Writes, None) => Nature::Unsafe,
        })
    }

    async fn run(&self, call: &ToolCall) -> Result<String, String> {
        let (tool, folder) = self.tool(&call.name).zip(self.folder.as_ref()).ok_or("There is no such tool.")?;
        tool.run(folder, &call.arguments).await
    }

    async fn save(&mut self, changes: &mut StepChanges) -> Result<Option<String>, Halt> {
        let Some(workspace) = self.workspace else { return Ok(None) };
        let Saved { commit, skipped } = workspace.snapshot(self.files.as_ref().map(|files| &files.commit)).await?;
        if let Some((commit, pack)) = commit {
            let files = Snapshot { base: self.files.take().and_then(|files| files.base), commit };
            changes.entries.push(Entry::Snapshot(files.clone()));
            changes.objects = Some(pack);
            self.files = Some(files);
        }
        Ok((!skipped.is_empty()).then(|| {
            format!(
                "[{} files could not be saved, so they will not land or survive a restart: {}. A step can save up to \
                 {} MiB of readable files. Delete them, or have git ignore them.]",
                skipped.len(),
                skipped[..skipped.len().min(MOST_NAMED_FILES)].join(", "),
                limits::SNAPSHOT_BYTES >> 20
            )
        }))
    }

    fn files(&self) -> Option<Snapshot> {
        self.files.clone()
    }
}

/// A temporary folder, which exists only if a command was run.
struct Temp(PathBuf);

impl Drop for Temp {
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.0);
        if folder.exists()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async move { muster_git::remove_tree(&folder).await });
        }
    }
}
