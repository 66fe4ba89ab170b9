//! The tools that work on an agent's files.
