//! Keeps one device told of what waits. There is no queue: each step compares what waits now with
//! what the device has been told, so a retry survives a restart, and what was dealt with meanwhile
//! is never pushed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hub_core::Result;

use super::{Message, Outcome, Push};
use crate::DeviceId;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// Something that is back sooner is not new: a restart or a bad edit only hid it.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(120);

#[derive(Clone, PartialEq)]
pub struct Waiting {
    /// The same for as long as this very thing waits.
    pub key: String,
    pub message: Message,
}

pub struct Courier {
    push: Arc<Push>,
    device: DeviceId,
    absences: Absences,
    pause: Duration,
}

impl Courier {
    pub fn new(push: Arc<Push>, device: DeviceId) -> Self {
        Self { push, device, absences: Absences::default(), pause: FIRST_PAUSE }
    }

    /// Sends at most one push. Says when to step again: `None` for when `waiting` changes. Blocks.
    pub fn step(&mut self, waiting: &[Waiting]) -> Option<Duration> {
        self.try_step(waiting).unwrap_or_else(|error| {
            tracing::warn!("cannot push to the device {}: {error}", self.device);
            Some(self.next_pause(Duration::ZERO))
        })
    }

    fn try_step(&mut self, waiting: &[Waiting]) -> Result<Option<Duration>> {
        let Some((mut subscriber, origin)) = self.push.subscriber(&self.device)? else { return Ok(None) };
        let forgotten = self.absences.update(subscriber.told.iter(), waiting, Instant::now());
        if !forgotten.is_empty() {
            subscriber.told.retain(|key| !forgotten.contains(key));
            self.push.devices.edit_device(&self.device, |record| {
                record.push.iter_mut().for_each(|stored| stored.told.retain(|key| !forgotten.contains(key)));
            })?;
        }
        let Some(news) = waiting.iter().find(|it| !subscriber.told.contains(&it.key)) else {
            return Ok(None);
        };
        let outcome = self.push.send(&subscriber.subscription, &origin, &news.message)?;
        self.push.record(&self.device, &subscriber.subscription, &outcome, Some(&news.key))?;
        if let Outcome::Unavailable { retry_after, .. } = outcome {
            return Ok(Some(self.next_pause(retry_after)));
        }
        self.pause = FIRST_PAUSE;
        Ok(Some(Duration::ZERO))
    }

    fn next_pause(&mut self, at_least: Duration) -> Duration {
        let pause = self.pause.max(at_least).min(LONGEST_PAUSE);
        self.pause = pause * 2;
        pause
    }
}

/// Since when each key that the device was told of has no longer been waiting.
#[derive(Default)]
struct Absences(HashMap<String, Instant>);

impl Absences {
    /// Returns the keys to forget.
    fn update<'a>(
        &mut self,
        told: impl Iterator<Item = &'a String>,
        waiting: &[Waiting],
        now: Instant,
    ) -> HashSet<String> {
        let (earlier, mut forgotten) = (std::mem::take(&mut self.0), HashSet::new());
        let waiting: HashSet<_> = waiting.iter().map(|it| &it.key).collect();
        for key in told {
            let since = earlier.get(key).copied().unwrap_or(now);
            if now - since >= FORGOTTEN_AFTER {
                forgotten.insert(key.clone());
            } else if !waiting.contains(key) {
                self.0.insert(key.clone(), since);
            }
        }
        forgotten
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::push::Kind;

    #[test]
    fn only_what_comes_back_after_a_long_absence_is_new_again() {
        let (told, start, mut absences) = (["key".to_owned()], Instant::now(), Absences::default());
        let item = [Waiting {
            key: "key".into(),
            message: Message { kind: Kind::Plan, repo: None, link: "/".into() },
        }];
        let timeline: [(u64, &[Waiting]); 7] =
            [(0, &item), (500, &[]), (510, &item), (900, &item), (1000, &[]), (1100, &[]), (1200, &item)];
        let forgotten = timeline.map(|(second, waiting)| {
            absences.update(told.iter(), waiting, start + Duration::from_secs(second)).len()
        });
        assert_eq!(forgotten, [0, 0, 0, 0, 0, 0, 1]);
    }
}
