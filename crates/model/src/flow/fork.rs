//! A step that runs branches: one for each item of a list, several side by side, or another flow.

use std::sync::Arc;

use super::{Flow, Kind, Op, Save, Step, Template, When};
use crate::{json::Path, text::Text};

/// What a `for_each`, a `parallel` or a `flow` step runs, and what it keeps of that.
#[derive(Debug)]
pub struct Fork {
    pub shape: Shape,
    /// A `for_each` has one, which every item takes. A `flow` step has none until its flow is [linked](super::Library).
    pub arms: Vec<Arm>,
    /// The payload fields that it sets, each from a path into a branch's payload.
    pub save: Save,
}

/// How a fork's branches come about.
#[derive(Debug)]
pub enum Shape {
    /// `item` is the payload field in which a branch finds its item.
    ForEach {
        list: Path,
        item: String,
        at_once: usize,
    },
    Parallel,
    /// Named steps in a `parallel`, which takes the arm over. Anywhere else it is an error.
    Group,
    /// With no `body`, the branch starts with the whole payload.
    Flow {
        name: String,
        body: Option<Template>,
    },
}

/// The steps that a branch runs.
#[derive(Debug)]
pub struct Arm {
    pub name: String,
    pub when: Option<When>,
    /// A branch that is refused undoes itself, and the workflow goes on without it.
    pub optional: bool,
    pub flow: Arc<Flow>,
    /// Whether it is written with `steps`, rather than as one step.
    pub(super) has_steps: bool,
}

/// The way from a flow to one of its arms: at each level a step's index, and the index of one of its arms.
pub type Route = Vec<(usize, usize)>;

/// A step that is no fork, and where it is.
#[derive(Debug)]
pub struct Leaf<'a> {
    pub route: Route,
    /// Its place among the steps of its arm.
    pub index: usize,
    pub step: &'a Step,
    /// It, or an arm that it is in, is optional.
    pub is_optional: bool,
}

impl Arm {
    pub(super) fn of(name: &str, title: Option<Text>, optional: bool, steps: Vec<Step>) -> Self {
        Self { name: name.to_owned(), when: None, optional, flow: Flow::of_arm(title, steps).into(), has_steps: true }
    }

    /// One entry of a `parallel`.
    pub(super) fn of_member(mut step: Step, optional: bool) -> Self {
        let group = step.fork.take_if(|fork| matches!(fork.shape, Shape::Group));
        match group.and_then(|mut group| group.arms.pop()) {
            Some(arm) => Self { when: step.when, optional: optional || arm.optional, ..arm },
            None => Self { has_steps: false, ..Self::of(&step.name.clone(), Some(step.title()), optional, vec![step]) },
        }
    }

    /// The payload fields that its steps set on the way forward.
    pub fn saved_names(&self) -> impl Iterator<Item = &str> {
        self.flow.steps.iter().flat_map(|step| step.saved_names(Op::Check).chain(step.saved_names(Op::Run)))
    }
}

impl Fork {
    pub(super) fn parallel(arms: Vec<Arm>) -> Self {
        let save = arms.iter().flat_map(Arm::saved_names).map(|name| (name.to_owned(), Path::member(name))).collect();
        Self { shape: Shape::Parallel, arms, save }
    }

    /// The index of the arm that the branch of this number takes.
    pub fn arm_of(&self, number: usize) -> usize {
        if matches!(self.shape, Shape::ForEach { .. }) { 0 } else { number }
    }

    /// How many of its branches work at a time.
    pub fn at_once(&self) -> usize {
        if let Shape::ForEach { at_once, .. } = self.shape { at_once } else { usize::MAX }
    }

    /// What a branch is called: its arm's name, or its step's with the item's index.
    pub fn name_of(&self, number: usize) -> String {
        let name = &self.arms[self.arm_of(number)].name;
        if matches!(self.shape, Shape::ForEach { .. }) { format!("{name}[{number}]") } else { name.clone() }
    }
}

impl Step {
    /// Its arms, if it is a fork.
    pub fn arms(&self) -> &[Arm] {
        self.fork.as_ref().map_or(&[], |fork| &fork.arms)
    }

    /// Whether this holds of the step, or of any step inside it.
    pub fn has(&self, holds: &impl Fn(&Step) -> bool) -> bool {
        holds(self) || self.arms().iter().flat_map(|arm| &arm.flow.steps).any(|step| step.has(holds))
    }
}

impl Flow {
    /// The arm that the route leads to, or this flow if the route is empty.
    pub fn at(self: &Arc<Self>, route: &[(usize, usize)]) -> Option<Arc<Self>> {
        let down =
            |flow: &Arc<Self>, &(step, arm): &(usize, usize)| Some(flow.steps.get(step)?.arms().get(arm)?.flow.clone());
        route.iter().try_fold(self.clone(), |flow, turn| down(&flow, turn))
    }

    /// Every step, each followed by those inside it.
    pub fn all_steps(&self) -> Vec<&Step> {
        let mut all = Vec::new();
        for step in &self.steps {
            all.push(step);
            all.extend(step.arms().iter().flat_map(|arm| arm.flow.all_steps()));
        }
        all
    }

    /// The steps that are no forks, at every level, in the order in which they are written.
    pub fn leaves(&self) -> Vec<Leaf<'_>> {
        let mut leaves = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            if step.fork.is_none() {
                leaves.push(Leaf { route: Route::new(), index, step, is_optional: step.optional });
            }
            for (place, arm) in step.arms().iter().enumerate() {
                leaves.extend(arm.flow.leaves().into_iter().map(|mut leaf| {
                    leaf.route.insert(0, (index, place));
                    Leaf { is_optional: leaf.is_optional || arm.optional, ..leaf }
                }));
            }
        }
        leaves
    }

    /// Whether any of its own steps is a fork.
    pub fn has_forks(&self) -> bool {
        self.steps.iter().any(|step| step.fork.is_some())
    }

    /// The name of each signal that it or any of its branches takes.
    pub fn all_signals(&self) -> Vec<&str> {
        self.all_steps().into_iter().flat_map(Step::signals).collect()
    }
}

impl Kind {
    /// Whether a step of this kind runs branches.
    pub fn is_fork(self) -> bool {
        matches!(self, Self::ForEach | Self::Parallel | Self::Flow)
    }
}
