## Conditions and rules

condition-is = { $what } is { $values }
condition-is-not = { $what } is not { $values }
condition-above = { $what } is above { $values }
condition-below = { $what } is below { $values }
condition-present = { $what } is present
condition-absent = { $what } is absent
condition-status = the HTTP status
condition-header = the header { $name }
condition-and = { $first } and { $second }
condition-or = { $first }, or { $second }
condition-either = { $first } or { $second }
runs-only-when = This step runs only when { $condition }.
reply-done = done
reply-refused = refused
reply-retry = retry
reply-unknown = unknown
reply-pending = pending
reply-stuck = stuck
rule-if = { $then } if { $condition }
rule-otherwise = otherwise { $then }
ruling-of-call = By the call's rule { $number }: { $rule }.
ruling-of-service = By rule { $number } of { $service }: { $rule }.
flow-only-if = only when { $condition }
flow-optional = optional
flow-polls = may be pending for { $within }, and is polled
flow-hears = may be pending for { $within }, until the signal { $signal }
flow-polls-and-hears = may be pending for { $within }, and is polled until the signal { $signal }
flow-rules = Rules

## Answers that come later

entry-pending = { $step }: taken, with the answer to come.
entry-no-answer = { $step }: no answer came in time.
entry-contrary-signal = A signal for “{ $step }” came from { $actor }, and disagrees with what is known of that step. Check with its service.
stop-no-answer = The answer to “{ $call }” did not come in time
stop-unclear = “{ $call }” got an answer that a person must look at
stop-no-pending = The answer to “{ $call }” comes later, and the flow has no way to hear it
stop-contrary-signal = The signal “{ $values }” takes back an earlier answer, or tells of a second effect
remedy-unclear = Read the reply on the timeline. If it means something that the rules lack, add a rule and retry. Otherwise check with the service, and fix the data, mark it done or compensate.
remedy-no-pending = Add “pending” to the call, move the workflow to that version and retry. Or check with the service, and mark it done.
fact-answer-awaited = { $step }: taken; how it ends is not yet known.
headline-pending = Waiting to hear how “{ $step }” ends.
next-answer-then-undo = It goes on when the answer comes. If that is not by { $time }, everything is undone.
next-answer-then-stuck = It goes on when the answer comes. If that is not by { $time }, it waits for an operator.
will-wait-for-answer = “{ $step }” is not sent again. Its answer is waited for anew, for the whole time.
polls = polls: { $count }
exchange-first-reply = First reply
exchange-poll-error = Last poll's error
exchange-rule = Rule
exchange-when = Condition

## Optional steps

offer-skip = Skip…
dialog-skip = Skip the step
confirm-skip = Skip it
will-skip = The workflow goes on without “{ $step }”. If that may have had its effect and has an undo, it is undone first.
done-skip = The step was skipped.
audit-skip = Skipped a step
entry-skip = { $actor } skipped “{ $step }”.
entry-gone-without = { $step }: optional, so the workflow went on without it.
why-not-not-optional = It is not at an optional step.
why-not-step-is-past = The fix trades a step that is past for one that is not, so both would run or neither. Compensate the workflow, and start the order anew.
next-optional = The step is optional. If it is not done by { $time }, the workflow goes on without it.
headline-completed-without = It is complete, without: { $steps }.

## Inbound

inbound-title = Inbound
inbound-about = Webhooks and brokers' topics. The counts are of the last day.
column-comes-from = Comes from
column-accepted = Accepted
column-rejected = Failed verification
column-not-taken = Not taken
column-why-kept = Why it is here
inbound-kept-title = Messages that no workflow has taken
inbound-kept-more = The newest are shown; the API has them all.
inbound-no-workflow = No workflow of { $flow } has this key. It is taken if one starts by { $time }.
inbound-unverified = It is not verified: no workflow of { $flow } with this key has a secret to compare.
inbound-body = Body
inbound-will-discard = The message is removed, and no workflow will get it. Deal with it first: it may tell of a payment.
alert-inbound-unmatched = Messages to the inbound { $source } that no workflow has taken: { $value }.
alert-inbound-down = The topic of the inbound { $source } cannot be read.
