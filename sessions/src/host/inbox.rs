//! The inputs that wait for the agent. Only journal records change it, so a replay rebuilds it exactly.

use hub_core::{Result, bail, digest, err};

use crate::control::{Delivery, NOT_QUEUED, QueueEdit, QueuedPrompt};
use crate::journal::record::{InboxEdited, InboxEnqueued, Lane, Source};
use crate::journal::{Message, Meta, Origin, Part};

const CAPACITY: usize = 64;

/// In the order in which the agent will get them.
#[derive(Debug, Default)]
pub(super) struct Inbox(Vec<InboxEnqueued>);

impl Inbox {
    /// The record that would add an input.
    pub fn offer(
        &self,
        delivery: Delivery,
        content: Vec<Part>,
        source: Source,
        via_hub: bool,
    ) -> Result<InboxEnqueued> {
        if self.0.len() >= CAPACITY {
            bail!(Refused, "the inbox is full ({CAPACITY} inputs); the message was not accepted");
        }
        let message_id = format!("inbox-{}", digest::random_hex::<8>());
        let origin = via_hub.then(|| Origin { via: Some("hub".into()), ..Origin::default() });
        let meta = Meta { id: Some(message_id.clone()), source: Some(source), origin };
        Ok(InboxEnqueued {
            message: Message::User { content, meta: Some(meta) },
            message_id,
            lane: if delivery == Delivery::Followup { Lane::NextTurn } else { Lane::NextStep },
            source,
            wake: delivery != Delivery::Inject,
        })
    }

    /// The record that would make an edit.
    pub fn propose(&self, message_id: String, edit: QueueEdit) -> Result<InboxEdited> {
        let index = self.index_of(&message_id).ok_or_else(|| err!(NotFound, "{NOT_QUEUED}"))?;
        let message = edit.text.map(|text| {
            let mut message = self.0[index].message.clone();
            if let Message::User { content, .. } = &mut message {
                content.retain(|part| own_words(part).is_none());
                content.splice(..0, (!text.trim().is_empty()).then(|| Part::text(text)));
            }
            message
        });
        Ok(InboxEdited { message_id, message, position: edit.position })
    }

    pub fn add(&mut self, input: InboxEnqueued) {
        let first_for_later = self.0.iter().position(|waiting| waiting.lane == Lane::NextTurn);
        self.0
            .insert(first_for_later.filter(|_| input.lane == Lane::NextStep).unwrap_or(self.0.len()), input);
    }

    pub fn edit(&mut self, edited: InboxEdited) {
        let Some(index) = self.index_of(&edited.message_id) else { return };
        let input = self.0.remove(index);
        if edited.message.is_some() || edited.position.is_some() {
            let input = InboxEnqueued { message: edited.message.unwrap_or(input.message), ..input };
            self.0.insert(edited.position.unwrap_or(index).min(self.0.len()), input);
        }
    }

    pub fn take(&mut self, message_id: &str) -> Option<InboxEnqueued> {
        self.index_of(message_id).map(|index| self.0.remove(index))
    }

    pub fn wants_turn(&self) -> bool {
        self.0.iter().any(|input| input.wake)
    }

    /// The first input that starts a turn, with all those that only join one.
    pub fn take_for_turn(&mut self) -> Vec<InboxEnqueued> {
        let mut has_started = false;
        self.0.extract_if(.., |input| !input.wake || !std::mem::replace(&mut has_started, true)).collect()
    }

    /// The first input that may join the turn under way.
    pub fn next_step(&self) -> Option<&InboxEnqueued> {
        self.0.iter().find(|input| input.lane == Lane::NextStep)
    }

    pub fn prompts(&self) -> Vec<QueuedPrompt> {
        let prompt = |input: &InboxEnqueued| {
            let parts = content(&input.message);
            let words: Vec<_> = parts.iter().filter_map(own_words).collect();
            let (message_id, attachments) = (input.message_id.clone(), parts.len() - words.len());
            QueuedPrompt { message_id, lane: input.lane, text: words.join("\n\n"), attachments }
        };
        self.0.iter().map(prompt).collect()
    }

    fn index_of(&self, message_id: &str) -> Option<usize> {
        self.0.iter().position(|input| input.message_id == message_id)
    }
}

/// The parts of an input's message.
pub(super) fn content(message: &Message) -> &[Part] {
    if let Message::User { content, .. } = message { content } else { &[] }
}

fn own_words(part: &Part) -> Option<&str> {
    if let Part::Text { text, annotations: None } = part { Some(text) } else { None }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_input_is_taken_once_and_steers_come_before_followups(
            sent in prop::collection::vec(prop::sample::select(&[Delivery::Followup, Delivery::Steer, Delivery::Inject][..]), 0..20),
        ) {
            let (mut inbox, mut ids) = (Inbox::default(), Vec::new());
            for &delivery in &sent {
                let input = inbox.offer(delivery, Vec::new(), Source::User, false)?;
                ids.push((delivery, input.message_id.clone()));
                inbox.add(input);
            }
            let of = |wanted| ids.iter().filter(move |(delivery, _)| *delivery == wanted).map(|(_, id)| id.clone());
            let mut injected: Vec<_> = of(Delivery::Inject).collect();
            for starter in of(Delivery::Steer).chain(of(Delivery::Followup)) {
                prop_assert!(inbox.wants_turn());
                let mut taken: Vec<_> = inbox.take_for_turn().into_iter().map(|input| input.message_id).collect();
                prop_assert_eq!(taken.extract_if(.., |id| *id == starter).count(), 1);
                prop_assert_eq!(taken, std::mem::take(&mut injected));
            }
            prop_assert!(!inbox.wants_turn());
        }
    }
}
