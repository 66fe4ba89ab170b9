//! Keeps pools of workers running as processes, in Docker and over SSH.
