//! The fleet's secrets, its certificate authority, and the tokens that pin it.
