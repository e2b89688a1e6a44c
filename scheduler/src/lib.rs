//! The task store, and everything that takes a task from brief to merged commit.
