//! Calls to model providers, and what they cost.
