//! Opening a fork, and what each of its branches starts with.

use uuid::Uuid;

use super::{Branch, Fan, Stage};
use crate::{
    action::Action,
    flow::{Arm, CallSpec, Flow, Fork, NO_SERVICE_RULES, Op, Shape, Step},
    json::{Json, Path, Segment, Values},
    limits,
    machine::{Call, Decision, Payload, Progress, Rules, Snapshot, State, Stop, Turn, Workflow, World},
    problem::Problem,
    time::{Span, Time},
};

impl Flow {
    /// Refuses a payload with a list that is too long for the `for_each` that will take it.
    pub fn check_lists(&self, payload: &Json) -> Result<(), Problem> {
        for fork in self.steps.iter().filter_map(|step| step.fork.as_ref()) {
            match &fork.shape {
                Shape::ForEach { list, item, .. } => {
                    let items = payload.at(list).and_then(|list| list.items()).unwrap_or_default();
                    if items.len() > limits::ITEMS {
                        return Err(Problem::too_large(&format!("The list {list}"), "1,000 items"));
                    }
                    for arm in fork.arms.iter().filter(|arm| arm.flow.has_forks()) {
                        let alone = |it: &Json| Json::empty_object().with(Path::member(item).segments(), it.clone());
                        items.iter().try_for_each(|item| arm.flow.check_lists(&alone(item)))?;
                    }
                }
                Shape::Flow { body: Some(body), .. } => {
                    let body = body.fill(payload, &mut Vec::new());
                    fork.arms.iter().try_for_each(|arm| arm.flow.check_lists(&body))?;
                }
                _ => fork.arms.iter().try_for_each(|arm| arm.flow.check_lists(payload))?,
            }
        }
        Ok(())
    }

    /// The lists that its `for_each` steps go through and collect.
    fn lists(&self) -> Vec<Path> {
        let mut lists = Vec::new();
        for fork in self.steps.iter().filter_map(|step| step.fork.as_ref()) {
            match &fork.shape {
                Shape::ForEach { list, .. } => {
                    lists.extend(fork.save.keys().map(|name| Path::member(name)).chain([list.clone()]));
                }
                Shape::Parallel => lists.extend(fork.arms.iter().flat_map(|arm| arm.flow.lists())),
                _ => {}
            }
        }
        lists
    }
}

/// The payload values that an arm's steps name.
fn reads(arm: &Arm) -> Vec<&Path> {
    let mut reads: Vec<&Path> = arm.flow.calls().flat_map(CallSpec::reads).collect();
    for step in arm.flow.all_steps() {
        let gates = step.when.iter().chain(step.arms().iter().flat_map(|arm| &arm.when));
        reads.extend(
            gates.flat_map(|when| when.reads()).chain(step.approval.condition().into_iter().flat_map(|it| it.reads())),
        );
        match step.fork.as_ref().map(|fork| &fork.shape) {
            Some(Shape::ForEach { list, .. }) => reads.push(list),
            Some(Shape::Flow { body: Some(body), .. }) => reads.extend(body.reads()),
            _ => {}
        }
    }
    reads
}

fn stages_of(fork: &Fork, payload: &Snapshot) -> Result<Vec<Stage>, Stop> {
    if let Shape::ForEach { list, .. } = &fork.shape {
        let items = payload.at(list).and_then(|list| list.items()).filter(|items| items.len() <= limits::ITEMS);
        return items.map(|items| vec![Stage::Ahead; items.len()]).ok_or_else(|| Stop::NoList(list.clone()));
    }
    if let Shape::Flow { body: Some(body), .. } = &fork.shape {
        let mut missing = Vec::new();
        if !body.fill(payload, &mut missing).is_object() && missing.is_empty() {
            missing.extend(body.reads().into_iter().cloned());
        }
        if !missing.is_empty() {
            return Err(Stop::Needs(missing));
        }
    }
    let stage = |arm: &Arm| match arm.when.as_ref().map_or(Ok(true), |when| when.holds_for(payload)) {
        Ok(applies) => Ok(if applies { Stage::Ahead } else { Stage::Skipped }),
        Err(path) => Err(Stop::Condition(path)),
    };
    fork.arms.iter().map(stage).collect()
}

impl Turn<'_> {
    /// Opens the current step, which is a fork. [`Turn::steer`] then begins its branches.
    pub(in crate::machine) fn open_fork(&mut self, fork: &Fork) {
        let (call, now) = (self.call().clone(), self.world.now);
        match stages_of(fork, &self.workflow.payload_of(&call)) {
            Ok(stages) => {
                let fan = Some(Box::new(Fan { stages, ..Fan::default() }));
                *self.call() = Call { progress: Progress::Forked, started_at: Some(now), fan, ..call };
            }
            Err(stop) => self.stop(stop),
        }
    }
}

impl Workflow {
    /// The items of a `for_each` that has begun, as its branches have them. Any other step has none.
    pub fn items_of(&self, step: usize) -> Vec<Json> {
        self.list_of(step).and_then(|list| list.items()).unwrap_or_default()
    }

    fn list_of(&self, step: usize) -> Option<Json> {
        let Shape::ForEach { list, .. } = &self.flow.steps[step].fork.as_ref()?.shape else { return None };
        self.payload_of(self.state.call(step, Op::Run)?).at(list)
    }

    /// The decisions that create these branches of a step, and take each to its first call or wait.
    pub fn begin_branches(&self, step: usize, numbers: &[usize], now: Time) -> Vec<Decision> {
        let described = &self.flow.steps[step];
        let (Some(run), Some(fork)) = (self.state.call(step, Op::Run), &described.fork) else { return Vec::new() };
        let (shared, like) = (self.shared_payload(run, fork), self.branch_of(step, described));
        let items = self.list_of(step).and_then(|list| list.items_at(numbers)).unwrap_or_default();
        // Nothing is judged or sent until a branch is first woken.
        let world = World { now, keys_last: &|_| Span::seconds(0), replies: NO_SERVICE_RULES, rules: Rules::CURRENT };
        let begin = |(place, &number): (usize, &usize)| {
            let (arm, name) = (&fork.arms[fork.arm_of(number)], fork.name_of(number));
            let mut branch = Branch { number, is_optional: arm.optional, leaves: fork.save.clone(), ..like.clone() };
            branch.route.push((step, fork.arm_of(number)));
            let payload = match (&fork.shape, items.get(place)) {
                (Shape::ForEach { item, .. }, Some(value)) => shared.with(Path::member(item).segments(), value.clone()),
                _ => shared.clone(),
            };
            if matches!(fork.shape, Shape::Parallel) {
                branch.leaves.retain(|name, _| arm.saved_names().any(|saved| saved == name));
            }
            let seed = Uuid::new_v5(
                &self.state.seed.unwrap_or(self.id.0),
                format!("{}/branch/{name}", described.name).as_bytes(),
            );
            let state = State {
                seed: Some(seed),
                branch: Some(Box::new(Branch { name, ..branch })),
                includes: self.state.includes.clone(),
                ..State::default()
            };
            let (id, payload) = (self.id.of_branch(step, number), Payload::new(payload, Vec::new()));
            Turn::begin(Self { id, flow: arm.flow.clone(), state, payload }, None, world)
        };
        numbers.iter().enumerate().map(begin).collect()
    }

    /// What every branch of the step has in common.
    fn branch_of(&self, index: usize, step: &Step) -> Branch {
        let own = self.state.branch.as_deref().cloned().unwrap_or_default();
        let is_final = |call: &Call| call.step < index && self.rules_out_undoing(call);
        let guarded = self.guarded_values_after(index + 1);
        let is_guarded = |name: &str| guarded.iter().any(|path| path.overlaps(&Path::member(name)));
        Branch {
            is_past_return: (own.is_past_return && !own.is_optional) || self.state.calls.iter().any(is_final),
            is_marked: self.is_marked_itself(index),
            is_guarded: step.saved_names(Op::Run).any(is_guarded),
            is_undo_marked: self.needs_approval(Action::Compensate),
            ancestors: own.ancestors.into_iter().chain([self.id]).collect(),
            route: own.route,
            ..Branch::default()
        }
    }

    /// An item's branch goes without the flow's long lists unless it names them, or a thousand branches would hold a
    /// million items.
    fn shared_payload(&self, run: &Call, fork: &Fork) -> Json {
        let payload = self.payload_of(run);
        match &fork.shape {
            Shape::Flow { body: Some(body), .. } => body.fill(&payload, &mut Vec::new()),
            Shape::ForEach { .. } => {
                let named: Vec<&Path> = fork.arms.iter().flat_map(reads).chain(fork.save.values()).collect();
                let unnamed =
                    self.flow.lists().into_iter().filter(|list| !named.iter().any(|path| path.overlaps(list)));
                let is_removable = |list: &Path| list.segments().iter().all(|it| matches!(it, Segment::Name(_)));
                let lists = unnamed.filter(|list| is_removable(list) && payload.at(list).is_some());
                let mut fields = payload.object();
                for list in lists {
                    fields.patch(&Json::null().with(list.segments(), Json::null()).object().unwrap_or_default());
                }
                fields.into()
            }
            _ => payload.whole(),
        }
    }
}
