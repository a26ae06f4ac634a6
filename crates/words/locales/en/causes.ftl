## Causes

nav-causes = Causes
causes-about = What has opened cases or compensated workflows, the latest first
causes-none = No causes yet
causes-none-advice = A cause is listed here once it opens a case or compensates a workflow.
cause-cancelled = Cancelled on request
cause-lapsed = A hold ran out of time
cause-unexplained = Compensated for a reason that sagadesk does not know
cause-history = History of this cause
runbook = Runbook
novelty-new = New
novelty-back = Back again
cause-first-seen = First seen
cause-last-seen = Last seen
cause-queued = In the queue
cause-cases = Cases in all
cause-compensated = Workflows compensated
cause-no-history = It has no history yet. That begins when it opens a case or compensates a workflow.
cause-episodes = Each time it came
column-how-they-ended = How the cases ended
cause-endings = How its cases ended
cause-endings-about = By the last action in the audit before each case closed.
cause-no-endings = No case with this cause has closed.
cause-note-hint = What should the next person know?
cause-no-notes = Nobody has written a note.
cause-note-remove = Remove
audit-remove-note = Removed a note
chart-times-seen = Times seen
chart-compensated-by-start = Compensated, by when they started
chart-compensated = { $count } compensated
alert-refusal-share = { $value }% of the latest { $source } workflows were refused and compensated.

## How cases ended

ended-how = { $count } of { $all } ended { $how }
ended-count = { $count } { $how }
ended-last-time = Last time, on { $date }, { $ended }.
ended-so-far = This time so far, { $ended }.
ending-retry = after a retry
ending-fix = after a fix
ending-compensate = after being compensated on request
ending-mark-done = after being marked done
ending-skip = after the step was skipped
ending-resolve = by being resolved by hand
ending-close = by being closed by hand
ending-undone = in an automatic undo
ending-by-itself = with no action here
ending-unknown = in a way that is not recorded
ending-open = still open

## On other pages

others-queued = { $shown } { $count ->
        [one] other has
       *[other] others have
    } this cause
others-compensated = { $shown } { $count ->
        [one] other was
       *[other] others were
    } compensated by this cause
list-compensated-by = Compensated by one cause
list-ran-step = The latest that ran “{ $step }”
list-failed-step = The latest with a failure at “{ $step }”
