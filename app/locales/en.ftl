language-name = English

## Every page

skip-to-page = Skip to the page
nav-label = Pages
nav-workflows = Workflows
nav-queue = Queue
nav-shop = Demo shop ↗
search-label = Search
search-hint = Order number, e-mail, payment id…
live-on = Live
live-held = Rows held still
live-still = As of { $time }
live-stale = Offline; as of { $time }
times-in = times in { $zone }
theme-system = Auto
theme-light = Light
theme-dark = Dark
sign-out = Sign out
close = Close
cancel = Cancel
copy = Copy
copied = Copied
now = now
not-shown = This page cannot be shown
go-home = Go to the first page

## Times

date = { $day } { $month ->
        [1] Jan
        [2] Feb
        [3] Mar
        [4] Apr
        [5] May
        [6] Jun
        [7] Jul
        [8] Aug
        [9] Sep
        [10] Oct
        [11] Nov
       *[12] Dec
    }
date-with-year = { date } { $year }
length-ms = { $ms } ms
length-s = { $s } s
length-min = { $min } min
length-min-s = { $min } min { $s } s
length-h-min = { $h } h { $min } min
length-d-h = { $d } d { $h } h
so-far = { $length } so far
until = until { $time }
period-1h = Last hour
period-24h = Last 24 hours
period-7d = Last 7 days
period-30d = Last 30 days

## Getting in

sign-in = Sign in
field-name = Name
field-password = Password
field-new-password = Password, of 8 characters or more
setup-title = Create the admin
setup-about = This link works once. The admin can then add everyone else.
setup-submit = Create and sign in
demo-welcome = A small shop is taking orders, and some of them are going wrong. Choose who to be.
demo-support = Tell a customer where the order is, and whether the card was charged.
demo-operator = See what is stuck and why, then fix it or undo it.
demo-manager = See what is late and who has it.
role-support = Support
role-operator = Operator
role-manager = Manager
role-admin = Admin
role-service = Service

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
undo-of = Undo “{ $step }”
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
page-newest = ← Newest
page-older = Older →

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
headline-resolved = It was closed by hand as it stood.
fact-pending = { $step }: not done.
fact-in-doubt = { $step }: not known yet.
fact-done = { $step }: done.
fact-undone = { $step }: undone.
next-retry-then-undo = It is tried again by itself. If it still fails at { $time }, everything is undone.
next-retry-then-stuck = It is tried again by itself. If it still fails at { $time }, it waits for an operator.
next-stuck = Nothing more happens until an operator acts.
next-confirm = An operator must check with the service before it is sent again.
next-running = It goes on by itself.
next-ended = Nothing more will happen.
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
no-value = (none)
payload = Payload
payload-empty = It has no fields.
payload-more = The first 100 fields are shown; the API has them all.
raw-json = Raw JSON

## Actions

actions-label = Actions
actions-unavailable = Others
offer-retry = Retry now…
offer-fix = Fix and retry…
offer-mark-done = Mark done by hand…
offer-compensate = Compensate…
offer-pause = Pause…
offer-resolve = Resolve…
dialog-retry = Retry now
dialog-fix = Fix and retry
dialog-mark-done = Mark done by hand
dialog-compensate = Compensate
dialog-pause = Pause
dialog-resolve = Resolve
confirm-retry = Retry
confirm-fix = Save and retry
confirm-mark-done = Mark done
confirm-stop-retries = Stop the retries
confirm-compensate = Compensate
confirm-pause = Pause
confirm-resolve = Close it
will-retry = “{ $step }” is tried again now, with a fresh time to fix. Finished steps are not repeated.
will-fix = Your changes are saved, then “{ $step }” is tried again. Finished steps are not repeated.
will-go-on = “{ $step }” is done and is not sent again. The workflow goes on from there.
will-confirm = “{ $step }” is sent although the service may have forgotten its key. It could then be applied twice, or undo nothing: check with the service first.
will-stop-retries = First the retries of “{ $step }” stop, so that it cannot happen twice. Then you do the work by hand, and give its reference.
will-mark-done = No call is being tried. Do “{ $step }” by hand now, then give its reference; the workflow goes on from there.
will-compensate = These run, in this order:
will-undo-nothing = Nothing has been done that needs undoing. The workflow ends as compensated.
will-pause = Tries and deadlines stop. The workflow is stuck until someone acts again.
will-resolve = The workflow is closed, and nothing is undone. This stays as it is:
will-resolve-clean = The workflow is closed. Nothing is left charged, held or in doubt.
undo-by-hand = { $step } (by hand)
field-reason = Reason
field-reference = Reference, such as the refund's number
field-value-of = Value for { $name }
fix-field = Field
fix-before = Before
fix-after = After
fix-raw-only = in raw JSON only
fix-raw-whole = The whole payload. Setting a field to null removes it.
fix-raw-patch = The payload is large, so write only what changes, as a JSON merge patch.
doubt-warning = An earlier try may have been applied. Until that is ruled out, its data cannot change, and compensating must undo it too.
doubt-statement = I have checked with the service: it was not applied.
last-action = Last action, by { $actor }: “{ $reason }”
done-retry = Your retry was recorded.
done-pause = The workflow is paused. No call is being tried.
done-compensate = Your decision to compensate was recorded.
done-mark-done = It was marked done by hand.
done-resolve = The workflow was closed.
why-not-ended = The workflow has ended.
why-not-nothing-failing = No call is failing.
why-not-not-stuck = The workflow is not stuck. Pause it first.
why-not-already-undoing = It is already being undone.
why-not-no-way-back = A step with no undo is done.
why-not-maybe-no-way-back = A step with no undo may have been applied.
why-not-by-hand = The step was done by hand, so it must be undone by hand.

## Cases

case = Case
case-opened = Case opened
case-closed = Case closed
column-open-for = Open for
column-escalation = Escalation
escalation-late-in = Late in { $time }
escalation-late-for = Late for { $time }
escalation-next = To { $team } in { $time }
escalation-with = With { $team } for { $time }
left-then-undo = { $time }, then undo
left-then-stuck = { $time }, then stuck
queue-totals = { $open ->
        [one] 1 open case
       *[other] { $open } open cases
    } · { $early } failing but not yet late
queue-empty = Nothing needs a person
queue-empty-advice = A workflow appears here from its first failure, and when it is stuck or late.
queue-more = { $count } more
queue-all-causes = ← All causes
queue-retry = Retry…

## Problems

problem-invalid-request = { $detail }
problem-invalid-flow = { $detail }
problem-invalid-name = A name is 1 to 64 letters, digits, spaces and - _ . @ +.
problem-invalid-value = The new value of { $subject } is not of its type. Write a number without commas, or true or false; to change the type, use raw JSON.
problem-weak-password = A password is 8 to 256 characters.
problem-reason-needed = Give a reason, for those who read this later.
problem-values-needed = The workflow cannot go on without { $subject }.
problem-unauthenticated = You are signed out. Sign in again.
problem-wrong-password = The name or the password is wrong.
problem-spent-link = This link is spent or has expired. Sign in, or start the server again for a new one.
problem-forbidden = Your role may not do this. Nothing was changed.
problem-cross-site = The form did not come from this console, so nothing was changed.
problem-not-found = There is nothing at this address.
problem-method-not-allowed = This address does not take that kind of request.
problem-name-taken = That name is taken.
problem-payload-differs = That key was already used with another payload.
problem-stale = Someone or something else moved this workflow first, so your action was not carried out. What you typed is kept; look again before you send it.
problem-not-applicable = That cannot be done now. { $subject }
problem-in-doubt = An earlier try may have been applied, so the data cannot change. Check with the service, and tick the box if it was not.
problem-too-large = That is over the limit of { $subject }.
problem-busy = A call is still in flight, and nothing was changed. Try again shortly.
problem-unavailable = sagadesk or its database cannot be reached. Try again shortly.
problem-internal = sagadesk met a fault of its own. Its log has the cause.
problem-past-keys = This message is older than the keys that consumers keep, so they may act on it a second time. Tick the box to replay it anyway.
problem-not-open = That cannot be done as things stand now. Look again.
problem-source-down = The source { $subject } is not answering. Try again shortly.
