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
