//! The Owner's browsers: the one-time links that sign them in, and the devices that those become.

mod device;
mod link;
mod secret;
mod sign_ins;
mod store;
mod user_agent;

pub use device::{Device, DeviceId, SignIn};
pub use link::{Link, LinkRefusal, Redemption};
pub use sign_ins::SignIns;
pub use store::Devices;
