//! Typed events, in one order for everyone. A publisher never waits for a subscriber.

use std::any::Any;
use std::sync::Arc;

use tokio::sync::broadcast;

/// How far a subscriber may fall behind before it is told that it missed events.
const BACKLOG: usize = 1024;

#[derive(Clone)]
pub struct Bus(broadcast::Sender<Event>);

/// A value of any type. Subscribers pick out the types that they know.
#[derive(Clone)]
pub struct Event(Arc<dyn Any + Send + Sync>);

pub struct Subscription(broadcast::Receiver<Event>);

/// The subscriber fell behind, and must read the state again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Missed;

impl Bus {
    pub fn publish(&self, event: impl Any + Send + Sync) {
        let _ = self.0.send(Event(Arc::new(event)));
    }

    pub fn subscribe(&self) -> Subscription {
        Subscription(self.0.subscribe())
    }
}

impl Default for Bus {
    fn default() -> Self {
        Self(broadcast::Sender::new(BACKLOG))
    }
}

impl Event {
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }

    pub fn is<T: Any>(&self) -> bool {
        self.0.is::<T>()
    }
}

impl Subscription {
    pub async fn next(&mut self) -> Result<Event, Missed> {
        self.0.recv().await.map_err(|_| Missed)
    }

    /// For a subscriber that is about to read the state, and so needs no older news.
    pub fn skip_to_now(&mut self) {
        self.0 = self.0.resubscribe();
    }

    /// The next event of type `T`.
    pub async fn next_of<T: Any + Send + Sync>(&mut self) -> Result<Arc<T>, Missed> {
        loop {
            if let Ok(event) = self.next().await?.0.downcast() {
                return Ok(event);
            }
        }
    }
}
