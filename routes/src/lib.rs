//! The hub's HTTP features, a module each. A route turns a request into one call on another crate.

mod agents;
mod app;
mod attempt_transcript;
mod board;
mod conversation;
mod diff;
mod drafts;
mod events;
mod findings;
mod health;
mod hub_control;
mod inbox;
mod items;
mod new_items;
mod openapi;
mod owner_actions;
mod registry;
mod report;
mod repos;
mod search;
mod session;
mod sign_in;
mod target;
mod verdicts;
mod version;
mod web_channel;
