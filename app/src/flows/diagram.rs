//! A flow from top to bottom: checks, steps with their undos and branches, the point of no return, confirms and last waits.

use leptos::prelude::*;
use model::{
    flow::{Condition, Kind, Op},
    view::{ArmPlan, CallPlan, FlowView, StepFigures, StepPlan},
};

use crate::{
    clock::length,
    components::{Disclosure, Glyph, Icon, number},
    viewer::{href_with, viewer},
    words::{key, own},
};

/// What every node of one diagram is drawn with.
#[derive(Clone, Copy)]
struct Drawing<'a> {
    flow: &'a FlowView,
    shows_calls: bool,
}

pub fn diagram(flow: &FlowView, shows_calls: bool) -> AnyView {
    let steps = &flow.steps[..];
    let (main, waits) =
        steps.split_at(steps.iter().rposition(|step| step.kind != Kind::Wait).map_or(0, |last| last + 1));
    let confirms = with_inner(steps).into_iter().filter(|step| call(step, Op::Confirm).is_some());
    let all = calls_of(steps, Op::Check).chain(calls_of(main, Op::Run));
    let all: Vec<_> = all.chain(confirms.map(|step| (step, Op::Confirm))).chain(calls_of(waits, Op::Run)).collect();
    let no_return = all.iter().position(|(step, op)| *op == Op::Confirm || (*op == Op::Run && step.irreversible));
    let drawing = Drawing { flow, shows_calls };
    let nodes = all.iter().enumerate().map(|(place, (step, op))| node(step, *op, Some(place) == no_return, drawing));
    view! { <ol class="diagram">{nodes.collect_view()}</ol> }.into_any()
}

fn calls_of(steps: &[StepPlan], op: Op) -> impl Iterator<Item = (&StepPlan, Op)> {
    steps.iter().filter(move |step| call(step, op).is_some()).map(move |step| (step, op))
}

fn with_inner(steps: &[StepPlan]) -> Vec<&StepPlan> {
    steps
        .iter()
        .flat_map(|step| [step].into_iter().chain(step.arms.iter().flat_map(|arm| with_inner(&arm.steps))))
        .collect()
}

fn gates(when: &Option<String>, only_if: &Option<Condition>, optional: bool) -> [Option<String>; 3] {
    [
        when.as_deref().map(|path| t!("flow-when", path = path)),
        only_if.as_ref().map(|it| t!("flow-only-if", condition = viewer().language.condition(it))),
        optional.then(|| t!("flow-optional")),
    ]
}

/// One branch, between its fork and its join.
fn arm(fork: &StepPlan, arm: &ArmPlan, drawing: Drawing) -> AnyView {
    let has_own_name = fork.kind != Kind::ForEach && arm.steps.iter().any(|step| step.name != arm.name);
    let name = has_own_name.then(|| own(&arm.title));
    let notes: Vec<String> =
        name.into_iter().chain(gates(&arm.when, &arm.only_if, arm.optional).into_iter().flatten()).collect();
    let nodes = calls_of(&arm.steps, Op::Check).chain(calls_of(&arm.steps, Op::Run));
    let nodes = nodes.map(|(step, op)| node(step, op, false, drawing)).collect_view();
    view! { <div class="arm">{(!notes.is_empty()).then(|| view! { <p class="quiet">{notes.join(" · ")}</p> })}<ol>{nodes}</ol></div> }.into_any()
}

fn figures(flow: &FlowView, step: &str) -> Option<AnyView> {
    let StepFigures { open, runs, failed, usual_ms, .. } = *flow.figures.iter().find(|figures| figures.step == step)?;
    let link = |filter: &str, text: String| {
        view! { <a href=href_with("/workflows", &[("flow", &flow.name), (filter, step)])>{text}</a> }
    };
    let usual = usual_ms.map(|ms| link("ran", t!("flow-usual", time = length(chrono::TimeDelta::milliseconds(ms)))));
    let failures = (runs > 0)
        .then(|| link("failed", t!("flow-failed", failed = number(failed as i64), runs = number(runs as i64))));
    Some(view! { <span class="figures">{link("step", t!("flow-here-now", count = number(open)))}{usual}{failures}</span> }.into_any())
}

fn call(step: &StepPlan, op: Op) -> Option<&CallPlan> {
    step.calls.iter().find(|call| call.op == op)
}

fn node(step: &StepPlan, op: Op, is_no_return: bool, drawing: Drawing) -> AnyView {
    let (shows_calls, is_run) = (drawing.shows_calls, op == Op::Run);
    let [when, only_if, optional] = gates(&step.when, &step.only_if, step.optional);
    let kind = (step.kind != Kind::Saga).then(|| t!(key("kind", step.kind)));
    let held = step.hold_for.as_deref().map(|length| t!("flow-held-for", length = length));
    let notes = [kind, held, when, only_if, optional, step.fixes.then(|| t!("flow-fixes"))];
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
    let arms = step.arms.iter().map(|it| arm(step, it, drawing)).collect_view();
    let fork = (is_run && !step.arms.is_empty())
        .then(|| view! { <div class="fork" class:each={step.kind == Kind::ForEach}>{arms}</div> });
    view! {
        <li class:no-return=is_no_return>
            {is_no_return.then(|| view! { <p class="bad">{t!("flow-no-return")}</p> })}
            <div class=tone>
                <b>{viewer().language.op_title(step.kind, op, &step.title, call(step, op).and_then(|call| call.title.as_ref()))}</b>
                <span>{notes.join(" · ")}</span>
                {call(step, op).and_then(code)}
                {figures(drawing.flow, &step.name).filter(|_| is_run)}
            </div>
            {undo}
            {fork}
        </li>
    }
    .into_any()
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
