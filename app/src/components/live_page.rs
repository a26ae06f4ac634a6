//! Keeping a page current. The server sends a pulse over an event stream, and each page then reads its data again.

use leptos::prelude::*;
use model::time::Time;
use serde::{Serialize, de::DeserializeOwned};

use super::ProblemPage;
use crate::{live::live, visit::Failed};

/// A page whose data depends on `key`. `page` is called once for each key, and updates reach it through its signal,
/// so they never wipe what has been typed into it.
pub fn live_page<K, T, F>(key: Memo<K>, read: fn(K) -> F, page: fn(Signal<T>) -> AnyView) -> AnyView
where
    K: Clone + PartialEq + Send + Sync + 'static,
    T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = Result<T, Failed>> + Send + 'static,
{
    live_part(Resource::new(move || key.get(), read), key, read, page)
}

/// The same for a part of a page. Its `first` read must be made outside the page's own function, which the server may
/// call twice: the browser would then get the markup of one read and the data of another.
pub fn live_part<K, T, F>(
    first: Resource<Result<T, Failed>>,
    key: Memo<K>,
    read: fn(K) -> F,
    page: fn(Signal<T>) -> AnyView,
) -> AnyView
where
    K: Clone + PartialEq + Send + Sync + 'static,
    T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = Result<T, Failed>> + Send + 'static,
{
    let body = move || {
        Suspend::new(async move {
            match first.await {
                Ok(first) => page(follow(first, key.get_untracked(), read)),
                Err(Failed(problem)) => view! { <ProblemPage problem /> }.into_any(),
            }
        })
    };
    view! { <Transition>{body}</Transition> }.into_any()
}

fn follow<K, T, F>(first: T, key: K, read: fn(K) -> F) -> Signal<T>
where
    K: Clone + 'static,
    T: PartialEq + Send + Sync + 'static,
    F: Future<Output = Result<T, Failed>> + 'static,
{
    let (live, data, is_reading) = (live(), RwSignal::new(first), StoredValue::new(false));
    let on_pulse = move |_: &(), _: Option<&()>, _: Option<()>| {
        if is_reading.get_value() {
            return;
        }
        is_reading.set_value(true);
        let reading = read(key.clone());
        leptos::task::spawn_local(async move {
            let fresh = reading.await;
            // The page may have been left meanwhile, which the `try_` forms allow for.
            is_reading.try_set_value(false);
            let Ok(fresh) = fresh else { return live.mark_stale() };
            live.stale_since.set(None);
            if !untrack(|| live.is_held()) && data.try_with_untracked(|shown| *shown != fresh) == Some(true) {
                data.set(fresh);
            }
        });
    };
    Effect::watch(move || live.pulse.track(), on_pulse, false);
    data.into()
}

/// Rows that stay where they are while the pointer moves over them or the keyboard moves through them.
#[component]
pub fn Steady(children: Children) -> impl IntoView {
    let live = live();
    on_cleanup(move || _ = live.held_until.try_set(Time::default()));
    let hold = move || live.held_until.set(live.now.get_untracked() + chrono::TimeDelta::seconds(6));
    view! {
        <div
            class="stack"
            on:pointermove=move |_| hold()
            on:focusin=move |_| hold()
            on:pointerleave=move |_| live.held_until.set(Time::default())
        >
            {children()}
        </div>
    }
}
