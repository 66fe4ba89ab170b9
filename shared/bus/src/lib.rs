//! Typed messages between supervised actors, in-process or over NATS.
