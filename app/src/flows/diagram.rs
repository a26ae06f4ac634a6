//! A flow in the order of its work: checks, steps with their undos, the point of no return, confirms and last waits.

use leptos::prelude::*;
use model::{
    flow::Kind,
    machine::Op,
    view::{CallPlan, StepPlan},
};

use crate::{
    components::{Disclosure, Glyph, Icon},
    viewer::viewer,
    words::{key, own},
};

pub fn diagram(steps: &[StepPlan], shows_calls: bool) -> impl IntoView + use<> {
    let (main, waits) =
        steps.split_at(steps.iter().rposition(|step| step.kind != Kind::Wait).map_or(0, |last| last + 1));
    let order = [(steps, Op::Check), (main, Op::Run), (steps, Op::Confirm), (waits, Op::Run)];
    let all = order
        .into_iter()
        .flat_map(|(steps, op)| steps.iter().filter(move |step| call(step, op).is_some()).map(move |step| (step, op)));
    let all: Vec<_> = all.collect();
    let no_return = all.iter().position(|(step, op)| *op == Op::Confirm || (*op == Op::Run && step.irreversible));
    let nodes =
        all.iter().enumerate().map(|(place, (step, op))| node(step, *op, Some(place) == no_return, shows_calls));
    view! { <ol class="diagram">{nodes.collect_view()}</ol> }
}

fn call(step: &StepPlan, op: Op) -> Option<&CallPlan> {
    step.calls.iter().find(|call| call.op == op)
}

fn node(step: &StepPlan, op: Op, is_no_return: bool, shows_calls: bool) -> impl IntoView + use<> {
    let notes = [
        (step.kind != Kind::Saga).then(|| t!(key("kind", step.kind))),
        step.hold_for.as_deref().map(|length| t!("flow-held-for", length = length)),
        step.when.as_deref().map(|path| t!("flow-when", path = path)),
        step.only_if.as_ref().map(|it| t!("flow-only-if", condition = viewer().language.condition(it))),
        step.optional.then(|| t!("flow-optional")),
        step.fixes.then(|| t!("flow-fixes")),
    ];
    let pending = call(step, op).filter(|_| step.kind != Kind::Wait).and_then(pending_note);
    let notes: Vec<_> = notes.into_iter().flatten().filter(|_| op == Op::Run).chain(pending).collect();
    let code = |call: &CallPlan| {
        let pieces = call.request.split_inclusive('/').map(|piece| view! { {piece.to_owned()}<wbr /> }).collect_view();
        shows_calls.then(|| view! { <code>{pieces}</code>{rules(step, call)} })
    };
    let undo = call(step, Op::Undo).filter(|_| op == Op::Run).map(|undo| {
        let title = undo.title.as_ref().map_or_else(|| t!(format!("flow-{}", step.kind.key(Op::Undo))), own);
        view! { <div class="node back"><span><Icon glyph=Glyph::Undo /> " " {title}</span>{pending_note(undo).map(|note| view! { <span>{note}</span> })}{code(undo)}</div> }
    });
    let tone = match op {
        Op::Check => "node quiet",
        Op::Confirm => "node good",
        _ => "node busy",
    };
    view! {
        <li class:no-return=is_no_return>
            <p class="bad">{is_no_return.then(|| t!("flow-no-return"))}</p>
            <div class=tone>
                <b>{viewer().language.op_title(step.kind, op, &step.title, call(step, op).and_then(|call| call.title.as_ref()))}</b>
                <span>{notes.join(" · ")}</span>
                {call(step, op).and_then(code)}
            </div>
            {undo}
        </li>
    }
}

/// How a call hears an answer that comes later.
fn pending_note(call: &CallPlan) -> Option<String> {
    let key = match (&call.poll, &call.signal) {
        (Some(_), Some(_)) => "flow-polls-and-hears",
        (Some(_), None) => "flow-polls",
        (None, _) => "flow-hears",
    };
    Some(t!(key, within = call.within.clone()?, signal = call.signal.clone().unwrap_or_default()))
}

fn rules(step: &StepPlan, call: &CallPlan) -> Option<AnyView> {
    let words = call.replies.iter().map(|rule| viewer().language.reply_rule(rule.condition.as_ref(), rule.then));
    let items = words.map(|words| view! { <p>{words}</p> }).collect_view();
    let name = format!("rules {} {:?}", step.name, call.op);
    let list = || view! { <Disclosure name class="more"><summary>{t!("flow-rules")}</summary>{items}</Disclosure> };
    (!call.replies.is_empty()).then(|| list().into_any())
}
