## Flows

nav-flows = Flows
flows-none = No flows yet
flows-none-advice = Run “sagadesk init” for a first flow, and restart the server.
flow-facts = { $name } v{ $version } · failure paths: { $paths }
flow-open = { $count } open
flow-on-older = { $count } on other versions
flow-versions = Versions
flow-current = Current
flow-move = Move to v{ $version }…
flow-other-steps = They cannot move, because the steps differ.
flow-no-return = Point of no return
flow-held-for = for { $length }
flow-when = if { $path }
flow-fixes = a refusal waits for a fix
flow-undo = Undo
flow-cancel = Cancel
flow-rollback = Roll back
column-version = Version
column-open-workflows = Open workflows
column-changes = Changes from the one before
offer-move = Move to the current version…
dialog-move = Move to the current version
confirm-move = Move
will-move = The workflow goes on under v{ $to } instead of v{ $from }. Finished steps are not repeated. If it is stuck, retry it afterwards.
done-move = The workflow was moved.
entry-move = { $actor } moved it to v{ $version }.
audit-move = Moved to another version
why-not-no-other-version = It is on the current version, or that has other steps.
bulk-move = Move { $shown } { $count ->
        [one] workflow
       *[other] workflows
    }
bulk-will-move = Each goes on under the current version. Those that are stuck stay so until you retry them.

## Holds, transactions, checks and waits

kind-saga = step
kind-hold = hold
kind-two-phase = two-phase
kind-wait = wait
check-of = Check: { $step }
confirm-of = Confirm: { $step }
cancel-of = Cancel: { $step }
commit-of = Commit: { $step }
rollback-of = Roll back: { $step }
call-waiting = waiting
call-skipped = skipped
fact-held = { $step }: held, not yet final.
fact-prepared = { $step }: prepared, not yet committed.
fact-cancelled = { $step }: the hold was cancelled.
fact-skipped = { $step }: not needed.
fact-waiting = { $step }: not yet.
headline-waiting = Waiting for: { $step }.
headline-confirm-failing = It is going ahead, but “{ $step }” has not gone through.
headline-lapsed = A hold ran out of time.
headline-no-signal = What it was waiting for did not come in time.
hold-lapses-in = Hold lapses in
wait-time-left = Time left to wait
next-wait-then-undo = It goes on when the signal comes. If that is not by { $time }, everything is undone.
next-wait-then-stuck = It goes on when the signal comes. If that is not by { $time }, it waits for an operator.
next-signal-came = The signal has come since. It goes on when an operator retries it.
will-wait = It waits for “{ $step }” again, for the whole time. If the signal has come, it goes on at once.
entry-passed = { $step }: passed.
entry-held = { $step }: held.
entry-prepared = { $step }: prepared.
entry-skipped = { $step }: skipped, since its condition is false.
entry-signal = { $step }: the signal came from { $actor }.
entry-no-signal = { $step }: no signal came in time.
entry-lapsing = { $step }: the hold was about to lapse.
entry-confirming = It was decided to confirm. There is no way back from here.
stop-confirm-refused = Confirming “{ $step }” was refused
stop-confirm-by-hand = “{ $step }” was done by hand, and must be confirmed by hand
stop-condition = Whether to run “{ $step }” is unclear: { $values } is neither true nor false, or is no number
stop-no-signal = The signal “{ $values }” did not come in time
why-not-confirming = Confirming has begun.
cause-prepared = Prepared transactions in doubt
cause-prepared-in = They hold locks in { $source } until they are committed or rolled back.
prepared-for = Prepared for { $length }
flow-retired = Retired
audit-retire-flow = Retired a flow
audit-revive-flow = Let a retired flow take starts again
