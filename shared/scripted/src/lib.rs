//! A scripted model server, for the demo and for tests.
