//! Muster's home and its configuration file.
