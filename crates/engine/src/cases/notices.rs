//! Tells teams of the cases that have reached them: one message for one cause, and none for a case that has closed.

use model::{
    json::Json,
    machine::{Op, Stop},
    view::Cause,
};
use serde_json::json;
use uuid::Uuid;

use crate::{
    Engine, Result,
    outbox::{Announcement, announce},
};

const TOPIC: &str = "sagadesk.case.escalated";

/// A group is sent once no case has joined it for five seconds, or its first has waited thirty. While a case that the
/// team has heard of is still open, further ones with its cause wait for an hourly reminder.
const SEND: &str = "
    with ready as (
        select sink, team, cause_id, 'escalation/' || gen_random_uuid() as key from notices n where sent_at is null
        group by 1, 2, 3
        having (max(due_at) < now() - interval '5 seconds' or min(due_at) < now() - interval '30 seconds')
           and not exists (
               select from notices told where (told.sink, told.team, told.cause_id) = (n.sink, n.team, n.cause_id)
                  and told.sent_at > now() - interval '1 hour')),
    sent as (
        update notices n set sent_at = now(), message_key = r.key from ready r
        where (n.sink, n.team, n.cause_id) = (r.sink, r.team, r.cause_id) and n.sent_at is null returning n.*),
    grouped as (
        select message_key, sink, team, cause_id, max(level) as level, count(distinct case_id) as cases, min(case_id) as case_id
        from sent group by 1, 2, 3, 4)
    select g.*, c.workflow_id, c.source, c.escalated_by, c.cause, w.flow, w.key
    from grouped g join cases c on c.id = g.case_id left join workflows w on w.id = c.workflow_id";

#[derive(sqlx::FromRow)]
struct Group {
    message_key: String,
    sink: String,
    team: String,
    cause_id: String,
    level: i32,
    cases: i64,
    /// The rest is about the first of them.
    case_id: i64,
    workflow_id: Option<Uuid>,
    source: Option<String>,
    escalated_by: Option<String>,
    cause: Option<String>,
    flow: Option<String>,
    key: Option<String>,
}

impl Engine {
    pub(super) async fn send_notices(&self) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let lock = sqlx::query_scalar("select pg_try_advisory_xact_lock(hashtext('sagadesk.notices'))");
        let has_turn: bool = lock.fetch_one(&mut *tx).await?;
        if !has_turn {
            return Ok(());
        }
        let forget = sqlx::query(
            "delete from notices n where not exists (select from cases where id = n.case_id and closed_at is null)",
        );
        if forget.execute(&mut *tx).await?.rows_affected() > 0 {
            // A message still waiting for its sink is withdrawn once all of its cases have closed.
            let withdraw = "delete from announcements a where published_at is null and topic = $1
                            and not exists (select from notices where message_key = a.key)";
            sqlx::query(withdraw).bind(TOPIC).execute(&mut *tx).await?;
        }
        let groups: Vec<Group> = sqlx::query_as(SEND).fetch_all(&mut *tx).await?;
        let announcements = groups.into_iter().map(|group| self.notice(group)).collect::<Result<Vec<_>>>()?;
        announce(&mut tx, &announcements).await?;
        Ok(tx.commit().await?)
    }

    fn notice(&self, group: Group) -> Result<Announcement> {
        let cause: Option<Cause> =
            group.cause.as_deref().filter(|_| group.workflow_id.is_some()).map(serde_json::from_str).transpose()?;
        let first = group.flow.as_ref().zip(group.key.as_ref()).map(|(flow, key)| format!("{flow} {key}"));
        let path = match group.workflow_id.filter(|_| group.cases == 1) {
            Some(id) => format!("/workflows/{id}"),
            None => format!("/queue?cause={}", group.cause_id),
        };
        let why = match (&group.escalated_by, &cause, &group.source) {
            (Some(person), ..) => format!("{person} escalated it"),
            (_, Some(cause), _) => sentence(cause),
            (.., Some(source)) if group.cause_id.starts_with("prepared-") => {
                format!("a prepared transaction in {source} holds its locks")
            }
            (.., Some(source)) => format!("a message of the {source} outbox is parked"),
            _ => "late, though nothing is failing".to_owned(),
        };
        let what = match (group.cases, first) {
            (1, Some(first)) => first,
            (1, None) => "1 case".to_owned(),
            (cases, _) => format!("{cases} cases"),
        };
        let payload = json!({
            "team": group.team, "level": group.level, "cases": group.cases, "first_case": group.case_id, "cause": cause,
            "text": format!("For {}: {what}: {why}.", group.team), "url": self.config.link(&path), "path": path,
        });
        Ok(Announcement {
            sink: group.sink,
            topic: TOPIC.to_owned(),
            key: group.message_key,
            payload: Json::of(&payload),
        })
    }
}

fn sentence(cause: &Cause) -> String {
    let call = match cause.op {
        Op::Run => format!("\"{}\"", cause.step),
        op => format!("the {} of \"{}\"", cause.kind.key(op), cause.step),
    };
    let answer = cause
        .status
        .map(|status| status.to_string())
        .or(cause.fault.map(|fault| <&str>::from(fault).replace('-', " ")));
    let error = format!("{} {}", answer.unwrap_or_default(), cause.error);
    match &cause.stop {
        Some(Stop::Missing(event)) => format!("the event {event} is missing"),
        Some(Stop::NoService(service)) => format!("no running node declares the service {service}"),
        Some(Stop::UnusedSignal(signal)) => {
            format!("the signal {signal} came for a workflow that was undone or closed")
        }
        Some(stop) => format!("stuck at {call} ({})", <&str>::from(stop).replace('-', " ")),
        None => format!("{call} {} ({})", if cause.refused { "is refused" } else { "keeps failing" }, error.trim()),
    }
}
