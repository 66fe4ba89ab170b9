//! Owns tasks, runs, leases, journals and budgets.
