//! Lets workers join, and reach models, git and bulk data with no credential of the fleet's.
