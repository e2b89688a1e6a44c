//! What each verb of the control port does.

use hub_core::{Result, bail};
use serde_json::{Value, json};

use super::Session;
use crate::control::{
    Caller, Delivery, Holder, INBOX_CLOSED, Mail, ModelChoice, NOT_QUEUED, ProviderModels, QueueEdit, Queues,
    Request, SESSION_CLOSED, SessionRow,
};
use crate::host::Mode;
use crate::host::connection::{DEFAULT_MODEL, unknown_route};
use crate::journal::Part;
use crate::journal::record::{ConfigChange, ModelRoute, Source};

impl Session {
    pub(super) fn read_mail(&mut self, mail: Mail) {
        match mail {
            Mail::Subscribe(subscriber) => {
                self.recorder.feed.add(subscriber, self.requests.shown().next(), self.requests.len())
            }
            Mail::Ask { request, caller, reply } => {
                let result = self.obey(request, caller);
                // Whoever has the reply finds its effects in the journal.
                self.advance();
                self.recorder.publish();
                let _ = reply.send(result);
            }
        }
    }

    pub(super) fn enqueue(
        &mut self,
        delivery: Delivery,
        content: Vec<Part>,
        source: Source,
        caller: Caller,
    ) -> Result<String> {
        let input = self.history.inbox.offer(delivery, content, source, caller == Caller::Owner)?;
        self.recorder.try_write(input.clone())?;
        self.has_terminal_spoken |= caller == Caller::Terminal && input.wake;
        let message_id = input.message_id.clone();
        self.history.inbox.add(input);
        Ok(message_id)
    }

    fn obey(&mut self, request: Request, caller: Caller) -> Result<Value> {
        match request {
            Request::Close => self.close_for(caller)?,
            Request::Send { .. } if self.is_closing() => bail!(Refused, "{INBOX_CLOSED}"),
            _ if self.is_closing() => bail!(Refused, "{SESSION_CLOSED}"),
            Request::ListSessions => return Ok(json!({"sessions": [self.row()]})),
            Request::Send { delivery, content, source } => {
                return Ok(json!({"message_id": self.enqueue(delivery, content, source, caller)?}));
            }
            Request::Pending => {
                return Ok(json!({"head": self.requests.shown().next(), "length": self.requests.len()}));
            }
            Request::Models => return Ok(json!({"models": self.routes()})),
            Request::Queue => {
                let requests = self.requests.shown().cloned().collect();
                return Ok(json!(Queues { requests, prompts: self.history.inbox.prompts() }));
            }
            Request::Cancel => self.cancel(),
            Request::Answer { request_id, answer } => self.answer(request_id, answer, caller)?,
            Request::Config(change) => self.queue_change(change)?,
            Request::EditQueue { message_id, edit } => self.edit_queue(message_id, edit)?,
        }
        Ok(json!({}))
    }

    fn row(&self) -> SessionRow {
        SessionRow {
            id: self.launcher.session.clone(),
            kind: "main".into(),
            holder: if matches!(self.rules.mode, Mode::HubHeld { .. }) { Holder::Hub } else { Holder::Tui },
            workspace: self.launcher.workspace.clone(),
            journal: Some(self.recorder.writer().path().to_owned()),
            model: self.route(),
            state: self.state(),
            pending: self.requests.len(),
        }
    }

    fn route(&self) -> ModelRoute {
        let model = self.wish.model.as_deref().unwrap_or(DEFAULT_MODEL).to_owned();
        ModelRoute { provider: self.wish.provider.to_string(), model }
    }

    /// An agent names its models only once it runs, so each of the others offers just its default.
    fn routes(&self) -> Vec<ProviderModels> {
        let current = self.route();
        let mut ids: Vec<_> = self.models.iter().chain([&current.model]).collect();
        ids.sort();
        ids.dedup();
        let models =
            ids.into_iter().map(|id| ModelChoice { id: id.clone(), current: *id == current.model }).collect();
        let mut others: Vec<_> =
            self.launcher.providers.iter().filter(|name| **name != self.wish.provider).collect();
        others.sort();
        let others = others.into_iter().map(|name| ProviderModels {
            provider: name.to_string(),
            models: vec![ModelChoice { id: DEFAULT_MODEL.into(), current: false }],
        });
        std::iter::once(ProviderModels { provider: current.provider, models }).chain(others).collect()
    }

    fn queue_change(&mut self, change: ConfigChange) -> Result<()> {
        if let Some(ModelRoute { provider, model }) = &change.model {
            let has_it = |group: &ProviderModels| {
                group.provider == *provider && group.models.iter().any(|it| it.id == *model)
            };
            if !self.routes().iter().any(has_it) {
                return Err(unknown_route(
                    provider,
                    Some(model),
                    "`models` lists the routes this session can switch to",
                ));
            }
        }
        self.queued_change.get_or_insert_default().merge(change);
        Ok(())
    }

    fn edit_queue(&mut self, message_id: String, edit: QueueEdit) -> Result<()> {
        if self.turn.as_ref().is_some_and(|turn| turn.is_steering_with(&message_id)) {
            bail!(NotFound, "{NOT_QUEUED}");
        }
        let edited = self.history.inbox.propose(message_id, edit)?;
        self.recorder.try_write(edited.clone())?;
        self.history.inbox.edit(edited);
        Ok(())
    }

    fn close_for(&mut self, caller: Caller) -> Result<()> {
        match self.rules.mode {
            _ if self.is_closing() || caller == Caller::Terminal => {}
            Mode::OneTurn => bail!(Refused, "this process cannot be closed remotely"),
            Mode::Terminal => {
                self.recorder.finish_reply(self.turn.is_some());
                self.recorder.notice("session closed remotely");
            }
            Mode::HubHeld { .. } => {}
        }
        self.close();
        Ok(())
    }
}
