//! Turns an action's form into the desk's request.

use desk::Desk;
use model::{
    access::{Caller, Right},
    action::{Action, ActionRequest},
    ids::WorkflowId,
    json::{Field, FieldKind, Json, Path},
    problem::{Problem, ProblemKind},
};

use super::Offer;
use crate::Fields;

pub async fn act(desk: &Desk, caller: &Caller, fields: &Fields) -> store::Result<String> {
    caller.require(Right::Act)?;
    let (id, action, revision): (WorkflowId, Action, u32) =
        (fields.parsed("id")?, fields.parsed("action")?, fields.parsed("revision")?);
    if fields.find("cancel").is_some() {
        let workflow = desk.actions.cancel(caller, id, fields.text("reason")).await?;
        return Ok(format!("/workflows/{id}?done=compensate&revision={}", workflow.revision));
    }
    let patch = match action {
        Action::Retry | Action::MarkDone => {
            Some(patch_of(fields, &desk.workflows.payload_to_fix(caller, id, revision).await?)?)
        }
        _ => None,
    };
    let request = ActionRequest {
        patch,
        not_applied: fields.find("not_applied").is_some(),
        past_keys: fields.find("past_keys").is_some(),
        version: fields.parsed("version").ok(),
        ..ActionRequest::new(action, fields.text("reason"), revision)
    };
    let workflow = desk.actions.act(caller, id, request).await?;
    if workflow.awaits_approval() {
        return Ok(format!("/workflows/{id}?done=ask"));
    }
    // An offer that began with a pause goes on to its own dialog.
    let next = fields.parsed("offer").ok().filter(|offer: &Offer| offer.action() != action);
    let next = next.map(|offer| format!("&action={}", <&str>::from(offer))).unwrap_or_default();
    Ok(format!("/workflows/{id}?done={action}&revision={}{next}", workflow.revision))
}

fn patch_of(fields: &Fields, payload: &Json) -> Result<Json, Problem> {
    let mut fixed = payload.clone();
    if let Some((was, json)) = fields.find("json_was").zip(fields.find("json")).filter(|(was, json)| was != json) {
        fixed = fixed.patched(&raw_json(was)?.patch_to(&raw_json(json)?));
    }
    let mut supplied = Vec::new();
    for (name, typed) in &fields.0 {
        let Some((sort @ ("field" | "new"), place)) = name.split_once(':') else { continue };
        if sort == "field" && fields.text(&format!("was:{place}")) == typed {
            continue;
        }
        let path: Path = place.parse().map_err(Problem::invalid)?;
        let asked_for = fields.find(&format!("number:{place}")).map_or(FieldKind::Empty, |_| FieldKind::Number);
        let old = payload.at(&path).filter(|_| sort == "field");
        let kind = old.map_or(asked_for, |old| Field::of(path.clone(), &old).kind);
        let wrong =
            || Problem::new(ProblemKind::InvalidValue, format!("{path} must keep its type.")).about(path.to_string());
        fixed = fixed.with(path.segments(), Field::read(kind, typed).ok_or_else(wrong)?);
        if sort == "new" {
            supplied.extend(path.root().map(Path::member));
            supplied.push(path);
        }
    }
    // A supplied value counts even where an earlier step happened to leave the same one.
    let with_supplied = |patch: Json, root: &Path| match (patch.at(root), fixed.at(root)) {
        (None, Some(value)) => patch.with(root.segments(), value),
        _ => patch,
    };
    Ok(supplied.iter().fold(payload.patch_to(&fixed), with_supplied))
}

fn raw_json(text: &str) -> Result<Json, Problem> {
    let json = Json::parse(text).map_err(|error| Problem::invalid(format!("The raw JSON cannot be read: {error}.")))?;
    json.check_as_payload("The raw JSON").map(|()| json)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(payload: &str, fields: &[(&str, &str)]) -> Result<String, ProblemKind> {
        let fields = Fields(fields.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect());
        patch_of(&fields, &Json::parse(payload).unwrap())
            .map(|patch| patch.as_str().to_owned())
            .map_err(|problem| problem.kind)
    }

    #[test]
    fn only_changed_fields_are_patched_and_they_keep_their_type() {
        let payload = r#"{"zip":"00000","n":1,"other":"changed by a colleague"}"#;
        let form = [
            ("was:zip", "00000"),
            ("field:zip", "04524"),
            ("was:n", "1"),
            ("field:n", " 9007199254740993"),
            ("was:other", "old"),
            ("field:other", "old"),
        ];
        assert_eq!(patch(payload, &form).unwrap(), r#"{"zip":"04524","n":9007199254740993}"#);
        assert_eq!(patch(payload, &[("was:n", "1"), ("field:n", "1,000")]), Err(ProblemKind::InvalidValue));
    }

    #[test]
    fn raw_json_is_patched_by_its_difference() {
        let form = [("json_was", r#"{"a":1,"b":2,"c":null}"#), ("json", "{\r\n\"a\": 5, \"c\": null}")];
        assert_eq!(patch(r#"{"a":1,"b":2,"c":null}"#, &form).unwrap(), r#"{"b":null,"a":5}"#);
    }

    #[test]
    fn a_supplied_value_is_sent_even_if_the_payload_has_it() {
        assert_eq!(patch(r#"{"id":"x1"}"#, &[("new:id", "x1")]).unwrap(), r#"{"id":"x1"}"#);
    }

    #[test]
    fn typed_digits_stay_text_unless_asked_and_pasted_spaces_go() {
        assert_eq!(patch("{}", &[("new:tracking", " 6891234567 ")]).unwrap(), r#"{"tracking":"6891234567"}"#);
        assert_eq!(patch("{}", &[("new:total", "39000"), ("number:total", "yes")]).unwrap(), r#"{"total":39000}"#);
        let pasted = [("was:zip", "00000"), ("field:zip", "04524\u{a0} ")];
        assert_eq!(patch(r#"{"zip":"00000"}"#, &pasted).unwrap(), r#"{"zip":"04524"}"#);
    }

    #[test]
    fn null_can_be_supplied() {
        assert_eq!(patch(r#"{"n":1}"#, &[("new:coupon", "null")]).unwrap(), r#"{"coupon":null}"#);
        assert!(patch(r#"{"cart":{"n":1}}"#, &[("new:cart.coupon", "null")]).unwrap().contains(r#""coupon":null"#));
    }
}
