//! Amounts of money, in the viewer's language.

use leptos::prelude::*;
use model::money::{Money, Totals};

use super::number;
use crate::viewer::viewer;

/// One amount, or a dash for none.
pub fn money(amount: Option<&Money>) -> String {
    amount.map_or("—".to_owned(), |amount| viewer().language.money(amount))
}

/// The sum in each currency, one under another, or a dash for none.
pub fn sums(totals: &Totals) -> AnyView {
    if totals.sums.is_empty() {
        return view! { <span class="none">"—"</span> }.into_any();
    }
    totals.sums.iter().map(|sum| view! { <span class="sum">{money(Some(sum))}</span> }).collect_view().into_any()
}

/// Says how many workflows the sums leave out, if there are sums.
pub fn uncounted(totals: &Totals) -> Option<String> {
    let is_partial = !totals.sums.is_empty() && totals.without_amount > 0;
    is_partial.then(|| t!("amount-uncounted", count = totals.without_amount, shown = number(totals.without_amount)))
}
