//! What the rules have done about one cause.

use config::Config;
use model::{machine::Cause, view::CauseRule};
use store::{Pool, Result};

/// What follows a rule's name in the audit. No user's or token's name may hold a bracket, so none can pass for a rule.
pub(crate) const RULE_MARK: &str = " (rule)";

const STATE: &str = "
    select coalesce(retries, 0), last_at,
           (select count(*) from rule_tries t join open_workflows o on o.id = t.workflow_id
            where t.rule = $2 and tries >= $3 and failing_with = $1 and stuck_at is not null),
           exists (select from service_answers where service = $4 and is_well)
    from (select) as one left join rule_counts on (cause_id, rule) = ($1, $2)";

/// The rules that are for this cause.
pub(super) async fn rules_of_cause(
    pool: &Pool,
    config: &Config,
    id: &str,
    cause: Option<&Cause>,
) -> Result<Vec<CauseRule>> {
    let Some(cause) = cause else { return Ok(Vec::new()) };
    let mut rules = Vec::new();
    for rule in config.rules.iter().filter(|rule| rule.fits(id, cause)) {
        let state = sqlx::query_as(STATE).bind(id).bind(&rule.name).bind(i32::from(rule.at_most)).bind(&cause.service);
        let (retries, last_at, given_up, is_well): (_, _, _, bool) = state.fetch_one(pool).await?;
        let (name, at_most, per_second) = (rule.name.clone(), rule.at_most, rule.per_second);
        let service_answers = rule.condition.recovered.then_some(is_well);
        rules.push(CauseRule { name, at_most, per_second, service_answers, retries, last_at, given_up });
    }
    Ok(rules)
}
