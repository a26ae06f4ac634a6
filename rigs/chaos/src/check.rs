//! The guarantees, as rules over the evidence. They share no code with sagadesk.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;
use strum::VariantArray;

use crate::{
    customers::{Order, STOCK},
    evidence::{Effect, Evidence, Kind},
    site::DEADLINE,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Violation {
    OrderLost,
    NeitherEndedNorQueued,
    EffectTwice,
    EffectMissing,
    EffectLeft,
    MoneyNotConserved,
    StockNotConserved,
    MessageLost,
    MessageOutOfOrder,
    ActionNotAudited,
    ShippedThoughCancelled,
    OutageCountedAgainstDeadline,
}

fn stands(effect: &&Effect) -> bool {
    !["cancelled", "refunded", "voided", "released"].contains(&effect.state.as_str())
}

/// What a completed order has, each once: its state and its amount.
fn promised(order: &Order) -> impl Iterator<Item = (Kind, &'static str, i64)> {
    let receipt = (order.flow != "preorder").then_some((Kind::Order, "created", order.total));
    let reservations = order.lines().into_iter().map(|(_, quantity)| (Kind::Reservation, "reserved", quantity));
    receipt.into_iter().chain(reservations).chain([
        (Kind::Payment, "charged", order.total),
        (Kind::Shipment, "booked", 1),
        (Kind::Confirmation, "sent", 1),
    ])
}

pub fn violations(evidence: &Evidence) -> BTreeMap<Violation, Vec<String>> {
    let mut found = BTreeMap::<Violation, Vec<String>>::new();
    let mut unless = |holds: bool, violation: Violation, what: &dyn std::fmt::Debug| {
        if !holds {
            found.entry(violation).or_default().push(format!("{what:?}"));
        }
    };

    let mut owed = 0;
    for order in &evidence.orders {
        let status = evidence.statuses.get(&order.key).map(String::as_str);
        let is_queued = status == Some("stuck") && evidence.with_case.contains(&order.key);
        let (is_done, is_undone) = (status == Some("completed"), status == Some("compensated"));
        unless(status.is_some(), Violation::OrderLost, &order.key);
        unless(
            status.is_none() || is_done || is_undone || is_queued,
            Violation::NeitherEndedNorQueued,
            &(&order.key, status),
        );
        for (kind, state, amount) in promised(order) {
            let is_of_another_line = |it: &&Effect| {
                kind == Kind::Reservation
                    && it.amount != amount
                    && order.lines().iter().any(|(_, other)| *other == it.amount)
            };
            let effects: &Vec<Effect> =
                &evidence.effects_of(&order.key, kind).iter().filter(|it| !is_of_another_line(it)).cloned().collect();
            let (what, is_right) =
                ((&order.key, kind, effects), |it: &Effect| it.state == state && it.amount == amount);
            let any_stands = effects.iter().any(|effect| stands(&effect));
            unless(effects.len() <= 1, Violation::EffectTwice, &what);
            unless(!is_done || effects.iter().any(is_right), Violation::EffectMissing, &what);
            unless(!is_undone || !any_stands, Violation::EffectLeft, &what);
            if kind == Kind::Payment && (is_done || is_queued && any_stands) {
                owed += amount;
            }
        }
    }

    let standing = |wanted: Kind| -> i64 {
        let effects = evidence.effects.iter().filter(|((_, kind), _)| *kind == wanted).flat_map(|(_, effects)| effects);
        effects.filter(stands).map(|effect| effect.amount).sum()
    };
    let (taken, stock) = (standing(Kind::Payment), evidence.available + standing(Kind::Reservation));
    unless(taken == owed, Violation::MoneyNotConserved, &[("taken", taken), ("owed", owed)]);
    unless(stock == STOCK.iter().map(|(_, quantity)| quantity).sum::<i64>(), Violation::StockNotConserved, &stock);

    // A message may come again at any time. Its first delivery is what must be in order.
    let first: HashMap<&String, usize> = evidence.delivered.iter().enumerate().rev().map(|(at, id)| (id, at)).collect();
    for ids in &evidence.committed {
        unless(ids.iter().all(|id| first.contains_key(id)), Violation::MessageLost, ids);
        unless(ids.iter().filter_map(|id| first.get(id)).is_sorted(), Violation::MessageOutOfOrder, ids);
    }

    let audited: HashSet<&String> = evidence.audited.iter().collect();
    evidence.actions.iter().for_each(|reason| unless(audited.contains(reason), Violation::ActionNotAudited, reason));

    for key in &evidence.cancelled {
        unless(evidence.effects_of(key, Kind::Shipment).is_empty(), Violation::ShippedThoughCancelled, key);
    }
    for expiry in &evidence.expiries {
        let (from, until) = (expiry.first_failed_at, expiry.given_up_at);
        let overlaps = evidence.outages.iter().map(|outage| outage.end.min(until) - outage.start.max(from));
        let down: TimeDelta = overlaps.map(|overlap| overlap.max(TimeDelta::zero())).sum();
        let had = (until - from - down).to_std().unwrap_or_default();
        unless(had >= DEADLINE, Violation::OutageCountedAgainstDeadline, &(&expiry.key, had));
    }
    found
}

/// Plants each kind of violation in a copy of sound evidence, and fails unless the check finds it. So a run that had
/// nothing to check, such as no action, fails too.
pub fn find_planted(sound: &Evidence) -> Result<usize> {
    for &violation in Violation::VARIANTS {
        let mut evidence = sound.clone();
        plant(&mut evidence, violation).with_context(|| format!("the run was too small to plant {violation:?}"))?;
        ensure!(violations(&evidence).contains_key(&violation), "the check missed a planted {violation:?}");
    }
    Ok(Violation::VARIANTS.len())
}

fn plant(evidence: &mut Evidence, violation: Violation) -> Option<()> {
    let done = evidence.statuses.iter().find(|(_, status)| *status == "completed")?.0.clone();
    let payments = evidence.effects.get_mut(&(done.clone(), Kind::Payment))?;
    let messages = evidence.committed.iter().find(|ids| ids.len() > 1)?;
    match violation {
        Violation::OrderLost => drop(evidence.statuses.remove(&done)),
        Violation::NeitherEndedNorQueued => drop(evidence.statuses.insert(done, "stuck".to_owned())),
        Violation::EffectTwice => payments.push(payments[0].clone()),
        Violation::EffectMissing => payments.clear(),
        Violation::EffectLeft => drop(evidence.statuses.insert(done, "compensated".to_owned())),
        Violation::MoneyNotConserved => payments[0].amount += 1,
        Violation::StockNotConserved => evidence.available += 1,
        Violation::MessageLost => evidence.delivered.retain(|id| *id != messages[0]),
        Violation::MessageOutOfOrder => evidence.delivered.insert(0, messages[1].clone()),
        Violation::ShippedThoughCancelled => {
            *evidence.cancelled.first_mut()? = done;
        }
        Violation::OutageCountedAgainstDeadline => {
            let expiry = evidence.expiries.first()?;
            evidence.outages.push(expiry.first_failed_at..expiry.given_up_at);
        }
        Violation::ActionNotAudited => {
            let action = evidence.actions.first()?;
            evidence.audited.retain(|reason| reason != action);
        }
    }
    Some(())
}
