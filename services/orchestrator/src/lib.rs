//! Decides each task's next run.
