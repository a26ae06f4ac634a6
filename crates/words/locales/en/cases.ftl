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
left-then-undo = undone in { $time }
left-then-stuck = stuck in { $time }
left-paused = Stopped: { $service } is paused
left-all-paused = Stopped: sagadesk is paused
said-pause = Paused by { $actor }: “{ $text }”
said-note = Raised by { $actor }: “{ $text }”
owner-disabled = { $name } (disabled)
queue-one-cause = One cause
queue-shown = Shown
queue-empty = Nothing needs a person
queue-empty-advice = A workflow appears here from its first failure, and when it is stuck or late.
queue-more = { $count } more
queue-retry = Retry…
queue-tabs = Whose cases
queue-mine = Mine
queue-nobodys = Unassigned
queue-snoozed = Snoozed
queue-none-here = Nothing here
queue-behind = { $count } waiting behind it
queue-tick = Select { $name }
queue-retry-all = Retry { $count }…
queue-compensate-all = Compensate { $count }…
queue-retry-ticked = Retry selected…
queue-compensate-ticked = Compensate selected…
cause-escalated = Escalated by hand
case-owner = Owner
case-nobody = Nobody
case-with = With
case-taken = taken
case-snoozed-until = Snoozed until
case-action-take = Take
case-action-leave = Leave
case-action-assign = Assign
case-action-snooze = Snooze
case-action-wake = Wake
case-action-close = Close the case
case-assign-to = To
case-snooze-for = For
case-will-assign = The case becomes theirs, whoever has it now.
case-will-snooze = The case leaves the queue for that long, unless its workflow turns stuck. Its escalation and the time to fix keep running.
case-will-close = The case is closed. The workflow stays as it is.
snooze-15m = 15 minutes
snooze-1h = 1 hour
snooze-4h = 4 hours
snooze-24h = 1 day
snooze-3d = 3 days
done-assign = The case was assigned.
done-snooze = The case was snoozed.
done-close = The case was closed.

## Notes and private fields

notes = Notes
note-hint = Add a note…
note-add = Add note
note-escalate = Escalate
note-escalate-about = Adds the note, and opens a case or hands it to the next team now. The case stays until someone closes it.
note-escalated = Escalated
reveal = Show
reveal-about = Shows it for five minutes. This is recorded in the audit.

## The table of causes

column-count = Count
column-amount = Amount
column-currency = Currency
amount-uncounted = { $shown } with no amount
queue-at-stake = { $amount } is waiting in { $shown } { $causes ->
        [one] cause
       *[other] causes
    }.
queue-waiting = { $count } waiting in { $shown } { $causes ->
        [one] cause
       *[other] causes
    }.
queue-highest = { $shown } { $count ->
        [one] case is
       *[other] cases are
    } with { $team }.
queue-undone-in = { $count ->
        [one] undone
       *[other] one is undone
    } in { $time } unless fixed
queue-owners = { $name } and { $count } others
queue-only-this = Show only this cause
queue-more-causes = Causes that are not shown: { $count }. They are less urgent, and the export has them.
queue-menu = More for { $name }
queue-recovery = { $service } has answered { $shown } { $count ->
        [one] call
       *[other] calls
    } in the last { $length }, and failed none.
keys-move = move
keys-fold = open and close
keys-select = select
keys-take = take
keys-act = main action
keys-menu = menu
bulk-at-stake = Their amounts come to { $amount }.
queue-uncounted = Not in the sum: { $count } with no amount.
