//! Turns the inbox into pushes. While no device is subscribed, it reads nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use devices::DeviceId;
use devices::push::{Courier, Kind, Message, Push, Waiting};
use hub_core::{Hub, Plugin, Result, Watcher, blocking};
use scheduler::model::{Phase, State};
use sessions::control::PendingRequest;
use tokio::sync::watch;

use crate::inbox::{About, Inbox, InboxItem};

/// A busy repository changes far more often than it is worth reading.
const BETWEEN_READS: Duration = Duration::from_millis(200);

struct Announcer;

inventory::submit! { Plugin::Watcher(&Announcer) }

#[async_trait]
impl Watcher for Announcer {
    fn name(&self) -> &'static str {
        "push"
    }

    async fn watch(&self, hub: Hub) -> Result<()> {
        let mut couriers = Couriers { push: hub.service(), rounds: HashMap::new() };
        loop {
            if couriers.subscribers().await?.is_empty() {
                couriers.push.subscribed().await;
            } else {
                announce(&mut couriers, Inbox::follow(&hub).await).await?;
            }
        }
    }
}

/// Until the last subscriber is gone.
async fn announce(couriers: &mut Couriers, mut inbox: Inbox) -> Result<()> {
    let mut announced = None;
    loop {
        let waiting: Arc<[Waiting]> = inbox.read().await?.items.into_iter().map(waiting).collect();
        if announced.as_ref() != Some(&waiting) && couriers.hand_out(&waiting).await? == 0 {
            return Ok(());
        }
        announced = Some(waiting);
        tokio::time::sleep(BETWEEN_READS).await;
        tokio::select! {
            () = inbox.changed() => {}
            () = couriers.push.subscribed() => announced = None,
        }
    }
}

/// One for each subscriber, so that a slow push service holds up no other.
struct Couriers {
    push: Arc<Push>,
    /// A courier ends when its sender is dropped.
    rounds: HashMap<DeviceId, watch::Sender<Arc<[Waiting]>>>,
}

impl Couriers {
    async fn subscribers(&self) -> Result<Vec<DeviceId>> {
        let push = Arc::clone(&self.push);
        blocking(move || push.subscribers()).await
    }

    /// Returns to how many.
    async fn hand_out(&mut self, waiting: &Arc<[Waiting]>) -> Result<usize> {
        let subscribers = self.subscribers().await?;
        self.rounds.retain(|device, round| subscribers.contains(device) && !round.is_closed());
        for device in subscribers {
            let round = self.rounds.entry(device.clone()).or_insert_with(|| {
                let (round, handed) = watch::channel(Arc::clone(waiting));
                tokio::spawn(deliver(Courier::new(Arc::clone(&self.push), device), handed));
                round
            });
            round.send_replace(Arc::clone(waiting));
        }
        Ok(self.rounds.len())
    }
}

async fn deliver(mut courier: Courier, mut handed: watch::Receiver<Arc<[Waiting]>>) -> Result<()> {
    while handed.has_changed().is_ok() {
        let waiting = Arc::clone(&handed.borrow_and_update());
        let pause;
        (pause, courier) = blocking(move || Ok((courier.step(&waiting), courier))).await?;
        match pause {
            Some(pause) => tokio::time::sleep(pause).await,
            None => handed.changed().await.unwrap_or_default(),
        }
    }
    Ok(())
}

fn waiting(item: InboxItem) -> Waiting {
    let kind = match &item.about {
        About::Request(asked) => match asked.request {
            PendingRequest::Approval { .. } => Kind::Approval,
            PendingRequest::Question { .. } => Kind::Question,
        },
        About::Task { task } if task.phase == Phase::AwaitingHuman => Kind::Review,
        About::Task { task } if task.phase == Phase::ReworkPending || task.phase.state() == State::Failed => {
            Kind::Failure
        }
        About::Task { .. } => Kind::Task,
        About::Plan { .. } => Kind::Plan,
        About::Problem { .. } => Kind::Problem,
    };
    Waiting { key: item.key, message: Message { kind, repo: Some(item.repo), link: item.link } }
}
