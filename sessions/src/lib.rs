//! Drives coding agents over ACP, in a sandbox, and folds what they say into transcripts.

pub mod agents;
pub mod sandbox;
