//! The agent's coming and going. It is started whenever it is needed and is not there.

use std::pin::Pin;
use std::time::Duration;

use hub_core::Result;

use super::Session;
use super::hearing::Hearing;
use super::turn::Ending;
use crate::acp::{Category, Client, Incoming, brief};
use crate::host::calls::Failure;
use crate::host::connection::{Connection, Wish};
use crate::journal::record::{ConfigChange, ConfigChanged};

pub(super) enum Link {
    Down,
    /// It is being started, or set up anew. Dropping the future kills it.
    Preparing {
        connection: Pin<Box<dyn Future<Output = Result<Box<Connection>>>>>,
        change: Option<ConfigChange>,
    },
    Up(Box<Connection>),
    /// It was told to go, and is no longer listened to.
    Leaving(Box<Client>),
}

pub(super) enum News {
    Prepared(Result<Box<Connection>>),
    Heard(Incoming),
    Gone,
}

impl Link {
    /// Safe to cancel.
    pub async fn news(&mut self) -> News {
        match self {
            Self::Down => std::future::pending().await,
            Self::Preparing { connection, .. } => News::Prepared(connection.await),
            Self::Up(connection) => News::Heard(connection.wire.next().await),
            Self::Leaving(client) => {
                while !matches!(client.next().await, Incoming::Exited(_)) {
                    if client.is_drained() {
                        tokio::task::yield_now().await;
                    }
                }
                News::Gone
            }
        }
    }

    pub fn connection(&mut self) -> Option<&mut Connection> {
        if let Self::Up(connection) = self { Some(connection) } else { None }
    }

    /// Whether a change of configuration is being applied.
    pub fn is_changing(&self) -> bool {
        matches!(self, Self::Preparing { change: Some(_), .. })
    }
}

impl Session {
    /// Goes on with an agent that is ready, and records the `change` that it was set up for.
    pub fn adopt(&mut self, mut connection: Box<Connection>, change: Option<ConfigChange>) {
        let route = connection.route();
        self.wish = Wish {
            provider: connection.agent.name.clone(),
            model: Some(route.model),
            insists_on_model: false,
            thinking: change.as_ref().and_then(|change| change.thinking).or(self.wish.thinking),
        };
        self.models = connection.session.choices(Category::Model).into_iter().map(str::to_owned).collect();
        if let Some(change) = change {
            self.history.config_revision += 1;
            self.recorder.write(ConfigChanged { revision: self.history.config_revision, change });
        }
        if let Some(notice) = connection.notice.take() {
            self.recorder.notice(notice);
        }
        self.link = Link::Up(connection);
    }

    pub(super) fn take_news(&mut self, news: News) {
        let prepared = match news {
            News::Heard(incoming) => return self.hear(incoming),
            News::Gone => return self.link = Link::Down,
            News::Prepared(prepared) => prepared,
        };
        let Link::Preparing { change, .. } = std::mem::replace(&mut self.link, Link::Down) else { return };
        match prepared {
            Ok(connection) => self.adopt(connection, change),
            Err(error) if change.is_some() => {
                self.dismiss_agent();
                self.recorder.notice(format!("the model and thinking level stay as they were: {error}"));
            }
            Err(error) => self.give_up(error.to_string()),
        }
    }

    pub(super) fn apply_queued_change(&mut self) {
        let Some(change) = &self.queued_change else { return };
        let is_other_agent =
            change.model.as_ref().is_some_and(|route| route.provider != self.wish.provider.as_str());
        match self.link {
            Link::Up(_) if is_other_agent => self.dismiss_agent(),
            Link::Up(_) | Link::Down => {
                let change = self.queued_change.take();
                self.prepare(change);
            }
            Link::Preparing { .. } | Link::Leaving(_) => {}
        }
    }

    /// Starts the agent, or sets the running one up again.
    pub(super) fn prepare(&mut self, change: Option<ConfigChange>) {
        let (launcher, mut wish) = (self.launcher.clone(), self.wish.clone());
        let ConfigChange { model, thinking } = change.clone().unwrap_or_default();
        wish.thinking = thinking.or(wish.thinking);
        if let Some(route) = model
            && let Ok(provider) = route.provider.parse()
        {
            wish = Wish { provider, model: Some(route.model), insists_on_model: true, ..wish };
        }
        self.link = match std::mem::replace(&mut self.link, Link::Down) {
            Link::Up(running) => {
                Link::Preparing { connection: Box::pin(running.tune(launcher, wish)), change }
            }
            _ => {
                let opening = Connection::open(launcher, wish, self.history.agent_session.clone());
                Link::Preparing { connection: Box::pin(opening), change }
            }
        };
    }

    /// Ends the agent, and with it the turn, for a reason that the transcript shows.
    pub(super) fn give_up(&mut self, reason: String) {
        let reason = brief(&reason).into_owned();
        match &mut self.turn {
            Some(turn) if !turn.is_cancelled && !turn.is_ending() => turn.end(Ending::Failed(reason)),
            _ => {
                self.recorder.finish_reply(true);
                self.recorder.notice(reason);
            }
        }
        self.dismiss_agent();
    }

    /// Ends the agent, its commands and its subagents, and closes all that waited on them.
    pub(super) fn dismiss_agent(&mut self) {
        self.withdraw_requests(|_| true);
        self.link = match std::mem::replace(&mut self.link, Link::Down) {
            Link::Up(connection) => {
                let mut client = Box::new(connection.wire.client);
                client.close(Duration::ZERO);
                Link::Leaving(client)
            }
            Link::Down | Link::Preparing { .. } => Link::Down,
            leaving => leaving,
        };
        self.hearing = Hearing::new();
        match &mut self.turn {
            Some(turn) => turn.end(Ending::CANCELLED),
            None => self.calls.fail_all(&mut self.recorder, Failure::CANCELLED),
        }
    }
}
