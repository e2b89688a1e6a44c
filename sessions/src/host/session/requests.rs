//! The agent's approvals and questions, which wait for the owner.

use std::collections::HashSet;

use hub_core::{Result, bail};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Session;
use crate::acp::{Decision, PermissionRequest, RequestId, SessionId, brief};
use crate::control::{Answer, AnswerItem, Caller, Delivery, LATE_ANSWER, NO_SUCH_REQUEST, PendingRequest};
use crate::host::calls::Failure;
use crate::host::form::Form;
use crate::host::{ApprovalPolicy, tool};
use crate::journal::Part;
use crate::journal::record::{Approver, Permission, PermissionResolved, RequestOpened, Source};
use crate::transcript::ToolUpdate;

/// Any more are answered as cancelled.
const CAPACITY: usize = 64;

#[derive(Default)]
pub(super) struct Requests {
    waiting: Vec<Request>,
    /// Allowed until the host ends. The agent is never told: its own "always" is wider, and may be stored.
    grants: HashSet<Grant>,
}

pub(super) struct Request {
    id: u64,
    call_id: String,
    shown: PendingRequest,
    asked: Asked,
    /// A subagent asks.
    pub is_background: bool,
}

enum Asked {
    Approval(PermissionRequest, Grant),
    Questions(RequestId, Form),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Grant {
    tool: String,
    resource: String,
}

impl Requests {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn shown(&self) -> impl Iterator<Item = &PendingRequest> {
        self.waiting.iter().map(|request| &request.shown)
    }
}

impl Asked {
    fn id(&self) -> &RequestId {
        let (Self::Approval(PermissionRequest { id, .. }, _) | Self::Questions(id, _)) = self;
        id
    }

    fn cancellation(&self) -> Value {
        match self {
            Self::Approval(request, _) => request.answer(&[]).result(),
            Self::Questions(..) => json!({"action": "cancel"}),
        }
    }
}

impl Session {
    pub(super) fn ask_permission(&mut self, mut asked: PermissionRequest) {
        let (id, is_background) =
            (self.history.last_request_id + 1, self.is_subagent(asked.session.as_ref()));
        let unnamed = || ToolUpdate { call_id: format!("request-{id}"), ..ToolUpdate::default() };
        let mut update = asked.call.take().map_or_else(unnamed, |call| *call);
        let call = self.calls.describe(&mut self.recorder, &mut update, is_background).clone();
        let (resource, resolved_resource) = tool::resource(&call, &self.launcher.workspace);
        let grant = Grant { tool: call.name.clone(), resource: resolved_resource.clone() };
        // What the owner allowed for their own work does not extend to a turn that another has a say in.
        let is_granted = self.requests.grants.contains(&grant)
            && self.turn.as_ref().is_none_or(|turn| turn.source == Source::User);
        let shown = PendingRequest::Approval {
            request_id: id,
            call_id: call.id.clone(),
            tool: call.name,
            resource,
            resolved_resource,
            arguments: call.arguments,
            reason: None,
            approval_id: format!("p-{id}"),
        };
        let request =
            Request { id, call_id: call.id, shown, asked: Asked::Approval(asked, grant), is_background };
        let Some(request) = self.open_request(request) else { return };
        match self.rules.approval {
            ApprovalPolicy::Auto => self.decide(&request, Approver::Policy, None),
            ApprovalPolicy::OnAsk if is_granted => self.decide(&request, Approver::Policy, None),
            ApprovalPolicy::Never => {
                self.decide(&request, Approver::Policy, Some("denied by the approval policy `never`"))
            }
            ApprovalPolicy::OnAsk | ApprovalPolicy::Always => self.queue_request(request),
        }
    }

    pub(super) fn ask_questions(&mut self, asked: RequestId, params: &RawValue) {
        let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
        let Some(form) = Form::parse(&params) else {
            let message = brief(params["message"].as_str().unwrap_or_default());
            self.recorder
                .notice(format!("declined a request for input that cannot be put as questions: {message}"));
            return self.respond(&asked, json!({"action": "decline"}));
        };
        let (id, question) = (self.history.last_request_id + 1, form.questions());
        let session = params["sessionId"].as_str().map(|session| SessionId(session.into()));
        let is_background = self.is_subagent(session.as_ref());
        let mut call = ToolUpdate {
            call_id: params["toolCallId"].as_str().map_or_else(|| format!("request-{id}"), str::to_owned),
            kind: Some(tool::QUESTION.into()),
            input: to_raw_value(&question).ok(),
            ..ToolUpdate::default()
        };
        self.calls.describe(&mut self.recorder, &mut call, is_background);
        self.calls.start(&mut self.recorder, &call.call_id);
        let (shown, asked) =
            (PendingRequest::Question { request_id: id, question }, Asked::Questions(asked, form));
        if let Some(request) =
            self.open_request(Request { id, call_id: call.call_id, shown, asked, is_background })
        {
            self.queue_request(request);
        }
    }

    pub(super) fn answer(&mut self, id: u64, answer: Answer, caller: Caller) -> Result<()> {
        let Some(index) = self.requests.waiting.iter().position(|request| request.id == id) else {
            let was_asked = (1..=self.history.last_request_id).contains(&id);
            bail!(Refused, "{}", if was_asked { LATE_ANSWER } else { NO_SUCH_REQUEST });
        };
        let kind = |is_question| if is_question { "question" } else { "approval" };
        let is_question = matches!(self.requests.waiting[index].asked, Asked::Questions(..));
        if is_question != matches!(answer, Answer::Items(_)) {
            bail!(
                Invalid,
                "request {id} is a {}, not a {}; nothing changed",
                kind(is_question),
                kind(!is_question)
            );
        }
        let request = self.requests.waiting.remove(index);
        match (answer, &request.asked) {
            (Answer::Items(items), _) => self.fill_form(&request, &items),
            (Answer::Reject { reason }, asked) => {
                self.decide(
                    &request,
                    Approver::User,
                    Some(reason.as_deref().unwrap_or("denied by the user")),
                );
                // ACP has no place for the reason, so it follows as a message.
                if let (Some(reason), Asked::Approval(_, Grant { tool, resource })) = (reason, asked) {
                    let text = format!("I rejected `{tool} {}`: {reason}", brief(resource));
                    let _ = self.enqueue(Delivery::Inject, vec![Part::text(text)], Source::User, caller);
                }
            }
            (Answer::AllowAlways, Asked::Approval(_, grant)) => {
                self.requests.grants.insert(grant.clone());
                self.decide(&request, Approver::User, None);
            }
            (Answer::AllowOnce | Answer::AllowAlways, _) => self.decide(&request, Approver::User, None),
        }
        self.announce_requests();
        Ok(())
    }

    /// Answers these as cancelled.
    pub(super) fn withdraw_requests(&mut self, is_withdrawn: impl Fn(&Request) -> bool) {
        let withdrawn: Vec<_> =
            self.requests.waiting.extract_if(.., |request| is_withdrawn(request)).collect();
        for Request { asked, .. } in &withdrawn {
            self.respond(asked.id(), asked.cancellation());
        }
        if !withdrawn.is_empty() {
            self.announce_requests();
        }
    }

    /// The agent no longer wants an answer.
    pub(super) fn take_withdrawal(&mut self, params: &RawValue) {
        let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
        self.withdraw_requests(|request| json!(request.asked.id()) == params["requestId"]);
    }

    /// Spends the request's id, and gives it back unless it is too late for it.
    fn open_request(&mut self, request: Request) -> Option<Request> {
        self.history.last_request_id = request.id;
        self.recorder.write(RequestOpened { request_id: request.id });
        if self.requests.len() < CAPACITY && !self.turn.as_ref().is_some_and(|turn| turn.is_cancelled) {
            return Some(request);
        }
        self.respond(request.asked.id(), request.asked.cancellation());
        None
    }

    fn queue_request(&mut self, request: Request) {
        self.requests.waiting.push(request);
        self.announce_requests();
    }

    fn announce_requests(&mut self) {
        self.hearing.last_sign = Instant::now();
        self.recorder.feed.pending_changed(self.requests.shown().next(), self.requests.len());
    }

    /// Allows a call, or with a `denial`, rejects it.
    fn decide(&mut self, request: &Request, approver: Approver, denial: Option<&str>) {
        let Asked::Approval(asked, _) = &request.asked else { return };
        let (decision, wanted) = match denial {
            None => (Permission::Allow, [Decision::AllowOnce, Decision::AllowAlways]),
            Some(_) => (Permission::Deny, [Decision::RejectOnce, Decision::RejectAlways]),
        };
        let (call_id, reason) = (request.call_id.clone(), denial.map(str::to_owned));
        self.recorder.write(PermissionResolved {
            request_id: request.id.into(),
            call_id,
            decision,
            approver,
            reason,
        });
        match denial {
            None => self.calls.start(&mut self.recorder, &request.call_id),
            Some(text) => {
                self.calls.fail(&mut self.recorder, &request.call_id, Failure { code: "denied", text })
            }
        }
        self.respond(&asked.id, asked.answer(&wanted).result());
    }

    fn fill_form(&mut self, request: &Request, items: &[AnswerItem]) {
        let Asked::Questions(asked, form) = &request.asked else { return };
        match form.fill(items) {
            Ok(filled) => {
                self.calls.finish(&mut self.recorder, &request.call_id, Some(filled.summary), false);
                self.respond(asked, json!({"action": "accept", "content": filled.content}));
            }
            Err(text) => {
                self.calls.fail(
                    &mut self.recorder,
                    &request.call_id,
                    Failure { code: "invalid_answer", text: &text },
                );
                self.respond(asked, json!({"action": "decline"}));
            }
        }
    }

    fn respond(&mut self, id: &RequestId, result: Value) {
        if let Some(agent) = self.link.connection() {
            agent.wire.client.respond(id, result);
        }
    }

    fn is_subagent(&mut self, session: Option<&SessionId>) -> bool {
        self.link.connection().zip(session).is_some_and(|(agent, session)| agent.session.id != *session)
    }
}
