//! Drives coding agents over ACP, in a sandbox, and folds what they say into transcripts.

pub mod acp;
pub mod agents;
pub mod catalog;
pub mod changes;
pub mod control;
pub mod host;
pub mod hub;
pub mod journal;
pub mod sandbox;
pub mod secrets;
pub mod transcript;
pub mod unattended;
