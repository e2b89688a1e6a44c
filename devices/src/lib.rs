//! The Owner's browsers: the one-time links that sign them in, the devices that those become, and
//! the pushes that reach them.

mod device;
mod link;
pub mod push;
mod secret;
mod sign_ins;
mod store;
mod user_agent;

pub use device::{Device, DeviceId, SignIn};
pub use link::{Link, LinkRefusal, Redemption};
pub use sign_ins::SignIns;
pub use store::Devices;
