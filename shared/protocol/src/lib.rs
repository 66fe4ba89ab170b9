//! The types that Muster's services exchange and store.
