//! The sandbox for commands that agents and repos supply.
