//! Tells teams of the cases that have reached them: one message for one cause, and none for a case that has closed.

use model::{action::ActionRequest, json::Json, machine::Cause, money::Totals};
use serde_json::{Value, json};
use store::{Announcement, Result, announce, topics};
use uuid::Uuid;
use words::Language;

use super::{Cases, pages::resolve_pages};

/// In place of a cause, in the notice of a request for approval.
const APPROVAL: &str = "approval";

/// A group is sent once no case has joined it for five seconds, or its first has waited thirty. While a case that the
/// team has heard of is still open, further ones with its cause wait for an hourly reminder.
///
/// A team hears of ten causes in ten minutes one by one. Any more go in a digest, every five minutes at most. What a
/// person escalates is always sent by itself, and requests for approval wait for no reminder or digest.
///
/// `$1` names the working hours that are closed now.
const SEND: &str = "
    with ready as (
        select sink, team, cause_id, row_number() over (partition by sink, team order by count(*) desc, cause_id) as place
        from notices n where sent_at is null and (hours = any($1)) is not true group by 1, 2, 3
        having (max(due_at) < now() - interval '5 seconds' or min(due_at) < now() - interval '30 seconds')
           and not exists (
               select from notices told where (told.sink, told.team, told.cause_id) = (n.sink, n.team, n.cause_id)
                  and told.level > 0 and told.sent_at > now() - interval '1 hour')),
    teams as materialized (
        select sink, team, 'escalation/digest-' || gen_random_uuid() as digest, lately.*
        from (select distinct sink, team from ready) as r, lateral (
            select count(distinct message_key) as sent,
                   bool_or(message_key like 'escalation/digest-%' and sent_at > now() - interval '5 minutes') as has_digest
            from notices where (sink, team) = (r.sink, r.team) and sent_at > now() - interval '10 minutes') as lately),
    keyed as materialized (
        select sink, team, cause_id, case when place + sent <= 10 or cause_id like 'case-%' or cause_id = 'approval'
                                          then 'escalation/' || gen_random_uuid()
                                          when has_digest is not true then digest end as key
        from ready join teams using (sink, team)),
    sent as (
        update notices n set sent_at = now(), message_key = k.key from keyed k
        where (n.sink, n.team, n.cause_id) = (k.sink, k.team, k.cause_id) and n.sent_at is null and k.key is not null
          and (hours = any($1)) is not true returning n.*),
    grouped as (
        select message_key, sink, team, cause_id, max(level) as level, count(distinct case_id) as cases, min(case_id) as case_id,
               array_remove(array_agg(distinct c.workflow_id), null) as workflows, min(approval_id) as approval_id
        from sent, lateral (select workflow_id from cases where id = case_id) as c group by 1, 2, 3, 4)
    select g.*, c.workflow_id, c.escalated_by, case when failing_with is not null then c.cause end as cause, w.flow, w.version, w.key,
           a.actor as asked_by, a.request
    from grouped g join cases c on c.id = g.case_id left join workflows w on w.id = c.workflow_id
    left join approvals a on a.id = g.approval_id
    order by message_key, cases desc, case_id";

/// How many causes a digest names.
const NAMED: usize = 5;

#[derive(sqlx::FromRow)]
struct Group {
    message_key: String,
    sink: String,
    team: String,
    cause_id: String,
    level: i32,
    cases: i64,
    workflows: Vec<Uuid>,
    /// The rest is about the first of them.
    case_id: i64,
    workflow_id: Option<Uuid>,
    escalated_by: Option<String>,
    cause: Option<String>,
    flow: Option<String>,
    version: Option<i32>,
    key: Option<String>,
    asked_by: Option<String>,
    request: Option<String>,
}

impl Cases {
    pub(super) async fn send_notices(&self) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let lock = sqlx::query_scalar("select pg_try_advisory_xact_lock(hashtext('sagadesk.notices'))");
        let has_turn: bool = lock.fetch_one(&mut *tx).await?;
        if !has_turn {
            return Ok(());
        }
        let forget = sqlx::query(
            "delete from notices n where not exists (select from cases where id = n.case_id and closed_at is null)
                 or approval_id is not null and not exists (select from open_approvals where id = n.approval_id)",
        );
        if forget.execute(&mut *tx).await?.rows_affected() > 0 {
            // A message still waiting for its sink is withdrawn once all of its cases have closed.
            let withdraw = "delete from announcements a where published_at is null and topic = any($1)
                            and not exists (select from notices where message_key = a.key)";
            sqlx::query(withdraw).bind([topics::CASES_ESCALATED, topics::APPROVAL_ASKED]).execute(&mut *tx).await?;
        }
        let now = self.clock.now();
        let closed: Vec<&String> =
            self.config.hours.keys().filter(|name| self.config.opening(name, now) > now).collect();
        let groups: Vec<Group> = sqlx::query_as(SEND).bind(closed).fetch_all(&mut *tx).await?;
        let mut announcements = Vec::new();
        for message in groups.chunk_by(|one, other| one.message_key == other.message_key) {
            let payload = match message {
                [group] => self.notice(group).await?,
                _ => self.digest(message).await?,
            };
            let (sink, key) = (message[0].sink.clone(), message[0].message_key.clone());
            announcements.push(Announcement {
                id: None,
                sink,
                topic: if message[0].cause_id == APPROVAL { topics::APPROVAL_ASKED } else { topics::CASES_ESCALATED }
                    .to_owned(),
                key,
                payload: Json::of(&payload),
            });
        }
        announce(&mut tx, announcements.iter().collect()).await?;
        self.note_pages(&mut tx, &announcements).await?;
        resolve_pages(&mut tx).await?;
        Ok(tx.commit().await?)
    }

    async fn notice(&self, group: &Group) -> Result<Value> {
        let path = match group.workflow_id.filter(|_| group.cases == 1) {
            Some(id) => format!("/workflows/{id}"),
            None if group.cause_id == APPROVAL => "/queue?approval=true".to_owned(),
            None => format!("/queue?cause={}", group.cause_id),
        };
        let what = match (group.cases, group.flow.as_ref().zip(group.key.as_ref())) {
            (1, Some((flow, key))) => format!("{flow} {key}"),
            (1, None) => "1 case".to_owned(),
            (cases, _) => format!("{cases} cases"),
        };
        let at_stake = self.amounts.total_of(&group.workflows).await?;
        Ok(json!({
            "at_stake": at_stake, "team": group.team, "level": group.level, "cases": group.cases, "first_case": group.case_id, "cause": group.cause()?,
            "text": format!("For {}: {what}{}: {}.", group.team, worth(&at_stake), self.why(group).await?.trim_end_matches('.')),
            "url": self.config.link(&path), "path": path,
        }))
    }

    /// One message for many causes. `groups` has the largest first.
    async fn digest(&self, groups: &[Group]) -> Result<Value> {
        let first = &groups[0];
        let cases = groups.iter().map(|group| group.cases).sum::<i64>();
        let workflows: Vec<Uuid> = groups.iter().flat_map(|group| &group.workflows).copied().collect();
        let at_stake = self.amounts.total_of(&workflows).await?;
        let (team, causes) = (&first.team, groups.len());
        let mut text =
            format!("For {team}: {cases} more cases{}, with {causes} causes. The most common:", worth(&at_stake));
        for group in groups.iter().take(NAMED) {
            text += &format!("\n{} × {}", group.cases, self.why(group).await?);
        }
        Ok(json!({
            "team": first.team, "level": groups.iter().map(|group| group.level).max(), "cases": cases, "causes": groups.len(),
            "at_stake": at_stake, "first_case": first.case_id, "cause": null,
            "text": text, "url": self.config.link("/queue"), "path": "/queue",
        }))
    }

    /// In the words of the queue.
    async fn why(&self, group: &Group) -> Result<String> {
        if group.cause_id == APPROVAL {
            let request: Option<ActionRequest> = group.request.as_deref().map(serde_json::from_str).transpose()?;
            return Ok(match request.zip(group.asked_by.as_ref()).filter(|_| group.cases == 1) {
                Some((request, person)) => format!(
                    "{person} asks for approval: {}",
                    Language::English.say(&words::key("dialog", request.action), None)
                ),
                None => "waiting for approval".to_owned(),
            });
        }
        if let Some(person) = &group.escalated_by {
            return Ok(format!("{person} escalated it"));
        }
        let cause = group.cause()?;
        let step = match (&cause, group.flow.as_ref().zip(group.version)) {
            (Some(cause), Some((flow, version))) => self.flows.version(flow, version).await?.title_of(&cause.step),
            _ => None,
        };
        Ok(Language::English.group_line(&group.cause_id, cause.as_ref(), step.as_ref()))
    }
}

impl Group {
    fn cause(&self) -> Result<Option<Cause>> {
        Ok(self.cause.as_deref().map(serde_json::from_str).transpose()?)
    }
}

/// What follows the subject of a notice, if it has an amount.
fn worth(at_stake: &Totals) -> String {
    let at_least = if at_stake.without_amount > 0 { "at least " } else { "" };
    Language::English.totals(at_stake).map(|sums| format!(" ({at_least}{sums} at stake)")).unwrap_or_default()
}
