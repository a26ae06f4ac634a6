//! The faults, spread evenly over the orders. They may overlap.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use rand::{RngExt, rngs::StdRng, seq::SliceRandom};
use strum::VariantArray;

use crate::{
    customers::Customers,
    database::Link,
    http_link::Trouble,
    node::Node,
    site::{DEADLINE, LEASE, Site},
};

const AT_ONCE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Fault {
    KillNode,
    /// For longer than any call has to succeed.
    KillAllNodes,
    FreezeNode,
    CrashOurDatabase,
    CrashShopDatabase,
    CutConnections,
    LoseOurCommits,
    LoseShopCommits,
    Hang,
    Reset,
    AnswerTwice,
}

/// Returns how many there were of each kind, once the last is over.
pub async fn inflict(
    site: &Site,
    customers: &Customers,
    count: usize,
    random: &mut StdRng,
) -> Result<BTreeMap<Fault, usize>> {
    let mut kinds: Vec<Fault> = Fault::VARIANTS.iter().copied().cycle().take(count).collect();
    kinds.chunks_mut(Fault::VARIANTS.len()).for_each(|round| round.shuffle(random));
    let plan: Vec<(Fault, usize, f64)> =
        kinds.iter().map(|&kind| (kind, random.random_range(..6), random.random())).collect();

    // Orders wait for a fault that is late, so that every fault meets load.
    let due = stream::iter(1..).zip(stream::iter(plan)).then(async |(number, fault)| {
        let after = |faults: usize| customers.orders.len() * faults / (count + 1);
        customers.allowed.send_replace(after(number + 1));
        while customers.sent() < after(number) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        eprintln!("after {} orders, fault {number}: {:?}", customers.sent(), fault.0);
        fault
    });
    due.map(|fault| strike(site, fault)).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
    customers.allowed.send_replace(usize::MAX);
    Ok(kinds.iter().map(|&kind| (kind, kinds.iter().filter(|other| **other == kind).count())).collect())
}

/// A share of 0 is brief, and one of 1 lasts two leases.
async fn strike(site: &Site, (fault, place, share): (Fault, usize, f64)) -> Result<()> {
    let (length, node) =
        (Duration::from_millis(300) + LEASE.mul_f64(2.0 * share), &site.nodes[place % site.nodes.len()]);
    let everywhere = async |trouble| {
        _ = futures::future::join_all(site.links.iter().map(|link| link.suffer(trouble, length / 2))).await
    };
    match fault {
        Fault::KillNode => node.kill(length).await?,
        Fault::KillAllNodes => {
            let outage = Node::kill_all(&site.nodes, DEADLINE + length).await?;
            site.outages.lock().push(outage);
        }
        Fault::FreezeNode => node.freeze(length).await?,
        Fault::CrashOurDatabase => site.desk.crash(length / 2).await?,
        Fault::CrashShopDatabase => site.shop.crash(length / 2).await?,
        Fault::CutConnections => [&site.desk, &site.shop][place % 2].set_link(Link::Cut, length).await,
        Fault::LoseOurCommits => site.desk.set_link(Link::LosingAcknowledgements, length / 2).await,
        Fault::LoseShopCommits => site.shop.set_link(Link::LosingAcknowledgements, length / 2).await,
        Fault::Hang => everywhere(Trouble::Hang).await,
        Fault::Reset => everywhere(Trouble::Reset).await,
        Fault::AnswerTwice => everywhere(Trouble::Twice).await,
    }
    Ok(())
}
