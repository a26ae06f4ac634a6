//! Runs a simulation for many seeds. `SAGADESK_SEEDS` says how many, or names a range such as `500..600`.

use std::{collections::BTreeMap, ops::Range, panic::catch_unwind, thread};

use sagadesk_model::status::Status;

fn seeds() -> Range<u64> {
    let asked = std::env::var("SAGADESK_SEEDS").unwrap_or("10000".to_owned());
    let (first, past) = asked.split_once("..").unwrap_or(("0", &asked));
    first.parse().unwrap()..past.parse().unwrap()
}

/// How many seeds ended in each way. It goes on after a seed that breaks a rule, and then names all that did.
pub fn endings(simulate: fn(u64) -> Status) -> BTreeMap<Status, usize> {
    let threads = thread::available_parallelism().unwrap().get();
    let ending = move |seed| {
        (seed, catch_unwind(|| simulate(seed)).inspect_err(|_| println!("seed {seed} broke that rule")).ok())
    };
    let share = |first| thread::spawn(move || seeds().skip(first).step_by(threads).map(ending).collect::<Vec<_>>());
    let shares: Vec<_> = (0..threads).map(share).collect();
    let (mut endings, mut broken) = (BTreeMap::new(), Vec::new());
    for (seed, ending) in shares.into_iter().flat_map(|share| share.join().unwrap()) {
        match ending {
            Some(status) => *endings.entry(status).or_default() += 1,
            None => broken.push(seed),
        }
    }
    println!("seeds {:?}: {endings:?}", seeds());
    assert!(broken.is_empty(), "these seeds break a rule: {broken:?}");
    endings
}
