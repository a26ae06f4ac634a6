//! A value that is private in a branch is private in its parent too, under whatever name it has there.

use super::{Flow, Fork, Shape};
use crate::{
    json::{Path, Pattern},
    limits,
};

/// Past this many, a flow that copies a value into itself adds no more.
const PATTERNS: usize = 1000;

/// Each place in a branch's payload, with the place in its parent's that it came from or goes to.
fn copies(fork: &Fork) -> Vec<(Path, Pattern)> {
    let saved =
        |to: fn(&Path) -> Pattern| fork.save.iter().map(move |(name, from)| (from.clone(), to(&Path::member(name))));
    match &fork.shape {
        Shape::ForEach { list, item, .. } => {
            saved(Pattern::items_of).chain([(Path::member(item), Pattern::items_of(list))]).collect()
        }
        Shape::Flow { body, .. } => {
            let given = body.iter().flat_map(|body| body.copies(Path::default()));
            saved(|path| path.into()).chain(given.map(|(place, source)| (place, source.into()))).collect()
        }
        Shape::Parallel | Shape::Group => Vec::new(),
    }
}

/// Adds to `private` the places that its values have in the parents of these flows' branches.
pub fn hand_up<'a>(private: &mut Vec<Pattern>, flows: impl Iterator<Item = &'a Flow>) {
    let copies: Vec<(Path, Pattern)> =
        flows.flat_map(Flow::all_steps).flat_map(|step| &step.fork).flat_map(copies).collect();
    let mut newest = 0;
    for _ in 0..limits::LEVELS {
        let moved =
            |pattern: &Pattern| copies.iter().filter_map(|(from, to)| pattern.moved(from, to)).collect::<Vec<_>>();
        let found: Vec<Pattern> = private[newest..].iter().flat_map(moved).collect();
        newest = private.len();
        for pattern in found {
            if private.len() < PATTERNS && !private.contains(&pattern) {
                private.push(pattern);
            }
        }
    }
}
