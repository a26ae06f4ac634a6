//! What a reply means: by the call's own rules, then by its service's, and then by its status alone.

use super::{Call, Failure, Reply, Response, Verdict, Workflow, World};
use crate::{
    flow::{CallSpec, Operand, Outcome, ReplyRule, Ruling},
    json::{Json, Path},
    time::Time,
};

/// What a reply, a poll's reply or a signal was found to mean.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub outcome: Outcome,
    /// `None` if no rule fitted.
    pub rule: Option<Ruling>,
    /// What a failure would say about the call's effect.
    pub(super) verdict: Verdict,
    /// The rule looked past the status, so the words are the service's own rather than a gateway's.
    pub(super) is_explicit: bool,
    /// `None` for a signal, or for a try that got no reply.
    pub(super) status: Option<u16>,
}

impl Judgement {
    pub(super) fn failure(&self, response: &Response, at: Time) -> Failure {
        Failure { status: self.status, rule: self.rule.clone(), ..response.failure(self.verdict, at) }
    }
}

/// A signal is judged as a reply with the status 200 and no headers.
pub(super) fn as_response(signal: &Json) -> Response {
    Response::Reply(Reply { status: 200, body: signal.as_str().into(), ..Reply::default() })
}

impl Workflow {
    /// What this response would mean for the current call's try or poll.
    pub fn judge_response(&self, response: &Response, world: World) -> Option<Judgement> {
        let call = self.current()?;
        let service = self.spec_due(call).and_then(CallSpec::service);
        Some(self.judge(call, service, response, world))
    }

    /// What a signal with this body means for a call, which need not have begun.
    pub(super) fn judge_signal(&self, call: &Call, body: &Json, world: World) -> Judgement {
        Judgement { status: None, ..self.judge(call, self.service_of(call), &as_response(body), world) }
    }

    fn judge(&self, call: &Call, service: Option<&str>, response: &Response, world: World) -> Judgement {
        let step = self.step(call);
        let by_status = response.verdict(&step.refused, call.in_doubt, world.rules);
        let mut judgement = Judgement {
            outcome: match by_status {
                None => Outcome::Done,
                Some(Verdict::Refused) => Outcome::Refused,
                Some(Verdict::NotApplied) => Outcome::Retry,
                Some(Verdict::Unknown) => Outcome::Unknown,
            },
            rule: None,
            verdict: by_status.unwrap_or(Verdict::Unknown),
            is_explicit: false,
            status: response.reply().map(|reply| reply.status),
        };
        let Some(reply) = response.reply() else { return judgement };

        let own = (1..).zip(step.replies(call.op)).map(|(number, rule)| (None, number, rule));
        let shared = (1..).zip(service.and_then(|name| world.replies.get(name)).into_iter().flatten());
        let shared = shared.map(|(number, rule)| (service, number, rule));
        let rules: Vec<(Option<&str>, usize, &ReplyRule)> =
            own.chain(shared).filter(|(.., rule)| rule.is_for(call.op)).collect();
        let reads_body = rules.iter().any(|(.., rule)| rule.reads_body());
        let body = if reads_body { Body::of(reply) } else { Body::Empty };

        if let Some((service, number, rule)) = rules.iter().find(|(.., rule)| fits(rule, reply, &body)) {
            let ReplyRule { condition, then, .. } = (*rule).clone();
            judgement.rule = Some(Ruling { service: service.map(str::to_owned), number: *number, condition, then });
            judgement.is_explicit = rule.reads_body() || rule.headers().next().is_some();
            judgement.outcome = then;
            judgement.verdict = match then {
                Outcome::Refused => Verdict::Refused,
                Outcome::Retry => Verdict::NotApplied,
                // Only its status tells whether it may have had its effect.
                Outcome::Stuck if judgement.verdict != Verdict::Unknown => Verdict::NotApplied,
                _ => Verdict::Unknown,
            };
        } else if by_status.is_none() {
            if matches!(body, Body::TooLarge) || rules.iter().any(|(.., rule)| rule.then == Outcome::Done) {
                judgement.outcome = Outcome::Stuck;
            } else if reply.status == 202 && step.pending(call.op).is_some() {
                judgement.outcome = Outcome::Pending;
            }
        }
        judgement
    }
}

enum Body {
    Json(Json),
    Empty,
    NotJson,
    TooLarge,
}

impl Body {
    fn of(reply: &Reply) -> Self {
        match reply.json() {
            _ if reply.over_limit => Self::TooLarge,
            Some(json) if json.is_too_deep() => Self::TooLarge,
            Some(json) => Self::Json(json),
            None if reply.body.trim_ascii().is_empty() => Self::Empty,
            None => Self::NotJson,
        }
    }

    /// Nothing is known of a body that cannot be read, not even that it lacks a value.
    fn at(&self, path: &Path) -> Result<Option<Json>, Path> {
        match self {
            Self::Json(json) => Ok(json.at(path)),
            Self::Empty => Ok(None),
            Self::NotJson | Self::TooLarge => Err(path.clone()),
        }
    }
}

fn fits(rule: &ReplyRule, reply: &Reply, body: &Body) -> bool {
    let value_of = |operand: &Operand| match operand {
        Operand::Value(path) => body.at(path),
        Operand::Status => Ok(Some(Json::of(&reply.status))),
        Operand::Header(name) => Ok(reply.headers.iter().find(|(it, _)| it == name).map(|(_, value)| Json::of(value))),
    };
    rule.condition.as_ref().is_none_or(|condition| condition.holds(&value_of) == Ok(true))
}
