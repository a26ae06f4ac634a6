## Many at once

bulk-retry = Retry { $shown } { $count ->
        [one] workflow
       *[other] workflows
    }
bulk-compensate = Compensate { $shown } { $count ->
        [one] workflow
       *[other] workflows
    }
bulk-will-retry = The failing call of each is tried again, with a fresh time to fix. Any that has moved on by its turn is skipped.
bulk-will-compensate = The finished steps of each are undone, last first. Any that has moved on by its turn is skipped.
bulk-will-skip = Will be skipped. { $why }
field-pace = Pace, so that a service that has just recovered keeps up
bulk-pace = { $pace } a second, about { $length } in all
bulk-running = Running: { $left } to go, at { $pace } a second
bulk-finished = Finished
bulk-cancelled = Cancelled by { $actor }
bulk-begun = Begun by { $actor } at { $time }: “{ $reason }”
bulk-moved-on = It had moved on since it was chosen.
bulk-cancel = Cancel the rest
bulk-will-cancel = Those not yet reached are left as they are. What has been done stays done.
bulk-back = Back to the queue
bulk-recent = Recent bulk actions
bulk-none = No bulk actions yet
bulk-none-advice = In the queue, retry or compensate a whole cause, or the rows that you tick.
done-cancel-bulk = The rest was cancelled.
result-done = Carried out
result-asked = Awaits approval
result-skipped = Skipped
result-cancelled = Cancelled
result-waiting = Not reached yet
column-result = Result
column-status-now = Status now
bulk-held-back = Left alone, because a person has paused them or they await approval: { $count } more.
bulk-pending = All were reached. Still waiting for an answer: { $count }
bulk-finished-with-failures = Finished. Failed again: { $count }
outcome-went-on = { $action ->
        [compensate] Undone
        [move] Moved
       *[retry] Went on
    }
outcome-failed-again = { $action ->
        [compensate] Undoing failed
       *[retry] Failed again
    }
outcome-pending = Waiting for an answer
