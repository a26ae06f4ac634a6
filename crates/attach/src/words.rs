//! What the words in a team's columns usually mean.

use model::watch::RowPhase;

use sources::catalogue::plain;

/// Whole values, each with its phase.
const PHASES: [(RowPhase, &str); 8] = [
    (
        RowPhase::Forward,
        "forward running inprogress started processing executing active pending new created initiated initial init open \
         waiting ongoing queued submitted scheduled retrying notstarted",
    ),
    (RowPhase::Compensating, "compensating rollingback aborting undoing reverting cancelling canceling"),
    (
        RowPhase::Failed,
        "failed failure error errored faulted stuck deadletter manualintervention requiresmanualintervention",
    ),
    (RowPhase::Done, "done finished ended"),
    (RowPhase::Completed, "completed complete succeeded succeed success successful committed"),
    (RowPhase::Compensated, "compensated rolledback undone reverted failedcompensated"),
    (RowPhase::Resolved, "resolved"),
    (RowPhase::Ended, "cancelled canceled aborted terminated"),
];

const UNDO: &str = "compensation compensate compensating rollback rolling undo undoing revert reverting";

/// The words of a name or a value, in small letters: `RollbackFailed` and `ROLLBACK_FAILED` have the same two.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in [' '].into_iter().chain(text.chars()).zip(text.chars()) {
        spaced.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().map(str::to_owned).collect()
}

/// Whether the whole value is one of these words.
pub(super) fn is_one_of(known: &str, value: &str) -> bool {
    known.split_whitespace().any(|word| word == plain(value))
}

/// Whether any word of the value is one of these.
pub(super) fn has_one_of(known: &str, value: &str) -> bool {
    words(value).iter().any(|word| is_one_of(known, word))
}

/// Whether the value speaks of undoing.
pub(super) fn is_about_undoing(value: &str) -> bool {
    has_one_of(UNDO, value) || is_one_of("compensated rolledback", value)
}

/// The value without its words for undoing: what `ROLLBACK_PAYMENT` undoes.
pub(super) fn without_undoing(value: &str) -> String {
    words(value).into_iter().filter(|word| !is_one_of(UNDO, word) && word != "back").collect()
}

/// The phase that a whole value names.
pub(super) fn plain_phase(value: &str) -> Option<RowPhase> {
    PHASES.iter().find(|(_, known)| is_one_of(known, value)).map(|(phase, _)| *phase)
}

/// The phase that a value names, alone or with a step: `AWAITING_PAYMENT` is forward. What has happened to a step, as in
/// `PAYMENT_FAILED`, may or may not be the end.
pub(super) fn phase_of(value: &str) -> Option<RowPhase> {
    const BUSY: &str = "pending awaiting waiting requested processing progress";
    let has = |known: &str| has_one_of(known, value);
    let is_whole_undo = is_one_of("completed complete done succeeded success finished", &without_undoing(value));
    plain_phase(value).or(match is_about_undoing(value) {
        true if has("failed failure error") => Some(RowPhase::Stuck),
        true if is_whole_undo => Some(RowPhase::Compensated),
        true if has(BUSY) || has("started compensating rolling undoing reverting") => Some(RowPhase::Compensating),
        false if has(BUSY) && !has("refund cancel cancellation release failed manual") => Some(RowPhase::Forward),
        _ => None,
    })
}
