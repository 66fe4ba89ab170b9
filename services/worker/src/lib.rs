//! Holds leases and carries out runs.
