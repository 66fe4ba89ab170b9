//! A joined worker's way to the fleet: joining, and the relay's client.
