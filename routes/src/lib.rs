//! The hub's HTTP features, a module each.
