//! The end of a fork: what its branches have left goes into the parent's payload.

use super::{Post, Stage};
use crate::{
    flow::{Kind, Op},
    json::{Json, Object},
    machine::{Detail, EntryKind, Progress, Turn},
};

impl Turn<'_> {
    /// Asks for the results of the current fork, none of whose branches is busy.
    pub(super) fn gather(&mut self, step: usize) {
        let saves = self.workflow.flow.steps[step].saved_names(Op::Run).next().is_some();
        let Some(fan) = self.fan_mut(step).filter(|fan| !fan.is_gathering) else { return };
        fan.is_gathering = true;
        if saves && fan.stages.contains(&Stage::Done) {
            self.posts.push(Post::Gather { step });
        } else {
            self.join(step, Some(Vec::new()));
        }
    }

    pub(super) fn join(&mut self, step: usize, results: Option<Vec<(usize, Json)>>) {
        let is_awaited =
            |call: &&crate::machine::Call| (call.step, call.op, call.progress) == (step, Op::Run, Progress::Forked);
        let Some(fan) = self.workflow.current().filter(is_awaited).and_then(|call| call.fan.clone()) else { return };
        if self.workflow.state.stop.is_some() || self.workflow.is_told_to_wait() {
            // They are asked for again when it goes on.
            return self.fan_mut(step).into_iter().for_each(|fan| fan.is_gathering = false);
        }
        self.record(EntryKind::Done, Detail::default());
        self.lift_halt(step);
        let flow = self.workflow.flow.clone();
        let (kind, names) = (flow.steps[step].kind, flow.steps[step].saved_names(Op::Run));
        let Some(results) = results else {
            return self.finish_saving(Object::default(), Vec::new(), names.map(str::to_owned).collect());
        };
        let mut left: Vec<Object> = vec![Object::default(); fan.stages.len()];
        for (number, result) in results.into_iter().filter(|(number, _)| fan.stages.get(*number) == Some(&Stage::Done))
        {
            left[number] = result.object().unwrap_or_default();
        }
        let (mut values, mut lacking) = (Object::default(), Vec::new());
        for name in names {
            let mut each = left.iter().map(|result| result.get(name));
            match kind {
                // An item that was left out keeps its place, as a null.
                Kind::ForEach => values.insert(name, Json::of(&each.collect::<Vec<_>>())),
                _ => match each.find_map(|value| value) {
                    Some(value) => values.insert(name, value.clone()),
                    None if kind == Kind::Flow && fan.stages == [Stage::Done] && fan.partial == 0 => {
                        lacking.push(name.to_owned())
                    }
                    None => {}
                },
            }
        }
        self.finish_saving(values, lacking, Vec::new());
    }
}
