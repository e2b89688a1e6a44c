//! Draws sessions on a terminal, for `radian exec` and `radian attach`.
//!
//! All text reaches the terminal through a [`Line`], which spells out whatever could drive it.

mod block;
mod diff;
mod inline;
mod line;
mod markdown;
mod tty;

pub use block::{Detail, block_lines, call_lines, prompt_lines};
pub use inline::Inline;
pub use line::{Line, Tone};
pub use markdown::Markdown;
pub use tty::{Input, Size, Tty, forward_signals};
