//! Mirrors, workspaces, snapshots and landing, through the git program.
