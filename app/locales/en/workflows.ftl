## Statuses and causes

status-running = Running
status-blocked = Blocked
status-compensating = Compensating
status-stuck = Stuck
status-completed = Completed
status-compensated = Compensated
status-resolved = Resolved
fault-no-connection = no connection
fault-timed-out = timed out
fault-broken-connection = connection broken
status-from = { $status } from { $service }
undo-of = Undo: { $step }
cause-refused = “{ $step }” refused
cause-failing = “{ $step }” keeps failing
cause-undo-refused = Undoing “{ $step }” refused
cause-undo-failing = Undoing “{ $step }” keeps failing
cause-slow = Late, though nothing is failing
stop-paused = Paused at “{ $step }”
stop-out-of-time = The time for “{ $step }” ran out
stop-undo-refused = Undoing “{ $step }” was refused
stop-no-way-back = “{ $step }” failed, and it is too late to undo
stop-reply-lacks = “{ $step }” was answered without { $values }
stop-reply-too-large = “{ $step }” was answered with more than can be read
stop-needs = A call of “{ $step }” cannot be made without { $values }
stop-undo-by-hand = “{ $step }” was done by hand, and must be undone by hand
stop-keys-forgotten = The service may have forgotten “{ $step }”
stop-payload-full = “{ $step }” was answered with more than the payload can hold: { $values }
stop-undo-needs = “{ $step }” was not begun, since it could not be undone without { $values }
stop-nothing-to-undo = “{ $step }” was done, but its service found nothing to undo
stop-no-service = No running node declares the service { $values }
stop-unused-signal = The signal “{ $values }” came for a workflow that was undone or closed

## The list

list-matching = Matches for “{ $typed }”
list-none = No workflows yet
list-none-advice = Run “sagadesk init” for a first flow and restart the server. Then start a workflow through the API, and it appears here.
list-no-match = Nothing matches
list-no-match-advice = Try the beginning of the number or the e-mail address, or fewer filters.
list-show-all = Show all workflows
filter-all = All
filter-any-flow = Any flow
filter-any-source = Any source
filter-any-time = Any time
filter-apply = Filter
column-workflow = Workflow
column-status = Status
column-where = Where it is
column-started = Started
column-took = Took
page-first = ← First page
page-next = Next page →

## The plain answer

started-line = started { $time } · { $age } ago · { $flow } v{ $version }
answer-label = Where it stands
headline-running = In progress: { $step }.
headline-refused = “{ $step }” was refused.
headline-failing = “{ $step }” is not going through yet.
headline-undo-failing = It is being undone, but “{ $step }” has not gone through.
headline-compensating = It is being undone.
headline-compensated = It did not go ahead, and everything was undone.
headline-completed = Everything is done.
headline-completed-with-changes = Every step has run, but some ran before the order was changed.
headline-cancelled = It was cancelled.
headline-cancelling = It was cancelled, and undoing has not begun yet.
headline-resolved = It was closed by hand as it stood.
fact-pending = { $step }: not done.
fact-in-doubt = { $step }: not known yet.
fact-failed = { $step }: did not pass.
fact-done = { $step }: done.
fact-undone = { $step }: undone.
fact-lapsed = { $step }: the hold has run out.
sent-before-fix = “{ $step }” was sent with { $field } = { $sent }. It was changed to { $now } afterwards.
remedy-no-service = No running node declares the service { $service }. Declare it under “services”, or move the workflow to a version that uses the new name.
remedy-undo-needs = If the step's reply has that value, add { $save } to its call, move the workflow to that version and retry. Otherwise supply the value in a fix.
remedy-nothing-to-undo = The service no longer has a record of this step, so its effect still stands. Undo it by hand, and mark it done.
remedy-payload-full = The step is done, and those values were not saved. Retry to go on without them, or supply smaller ones in a fix.
next-retry-then-undo = It is tried again by itself. If it still fails at { $time }, everything is undone.
next-retry-then-stuck = It is tried again by itself. If it still fails at { $time }, it waits for an operator.
next-stuck = Nothing more happens until an operator acts.
next-confirm = An operator must check with the service before it is sent again.
next-running = It goes on by itself.
next-ended = Nothing more will happen.
next-all-paused = Nothing happens while sagadesk is paused.
next-no-service = It goes on once a node has that service.
next-cancelling = Undoing begins when the call in flight has ended.
next-unused-signal = Someone must deal with the signal, and then close the case.
next-try = Next try
time-left-to-fix = Time left to fix
copy-for-customer = Copy for the customer

## The timeline and the history

timeline = Timeline
people = People
no-undo = no undo
tries = { $count } tries
call-pending = not started
call-running = running
call-failing = failing
call-stopped = stopped
call-done = done
call-done-by-hand = done by hand
call-given-up = given up
exchange-request = Request
exchange-reply = Reply
exchange-error = Last error
exchange-key = Idempotency key
exchange-doubt = In doubt
exchange-doubt-about = A try may have been applied, so the call is only ever sent again unchanged, under the same key.
history = History
entry-started = Started by { $actor }.
entry-done = { $step }: done.
entry-undone = { $step }: done.
entry-failed = { $step }: failed ({ $error }).
entry-compensating = Undoing began.
entry-stuck = Stuck. { $stop }.
entry-completed = Completed.
entry-compensated = Everything was undone.
entry-retry = { $changes ->
        [0] { $actor } retried “{ $step }”.
       *[other] { $actor } fixed the data and retried “{ $step }”.
    }
entry-pause = { $actor } paused it.
entry-compensate = { $actor } chose to compensate.
entry-mark-done = { $actor } marked “{ $step }” done by hand.
entry-resolve = { $actor } closed it as it stood.
entry-not-applied = They stated that the call in doubt had not been applied.
entry-past-keys = They confirmed that it may be sent though the service may have forgotten its key.
entry-cancel = { $actor } cancelled it.
entry-unused-signal = The signal for “{ $step }” came from { $actor }, and was not used: the workflow was undone or closed.
no-value = (none)
payload = Payload
payload-empty = It has no fields.
payload-more = The first 100 fields are shown; the API has them all.
raw-json = Raw JSON
erase = Erase personal data
erase-confirm = Erase for good
erase-will = This removes the payload, the services' replies, the notes, and the reasons and changes in the history and the audit. It cannot be undone.
erase-keeps = The key stays, and who did what and when. So does your reason: name no customer in it.
erased-line = Its personal data was erased ({ $time }).
done-erase = The personal data was erased.
