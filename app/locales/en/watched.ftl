## Workflows that something else runs

first-seen = first seen
first-seen-line = first seen { $time } · { $age } ago · { $flow } in { $source }
watched-line = started { $time } · { $age } ago · { $flow } in { $source }
headline-deleted = Its row was deleted before it had ended.
headline-as-is = Its table says “{ $says }”, which the mapping does not know.
fact-cleared = { $step }: not done, or undone.
next-event = It goes on when the event arrives. Replaying the message before it may bring that about.
stop-runner-stopped = Its runner stopped at “{ $step }”
stop-missing = The event { $values } is missing
exchange-unseen = Something else makes this call, so its request and reply are not known here.
will-retry-row = The row goes back to its runner, which tries “{ $step }” again.
entry-began = Started.
entry-first-seen = First seen. Its source keeps no times.
entry-deleted = Its row was deleted.
entry-closed = It was closed as it stood.
why-not-only-watched = Its source is only watched.
why-not-not-offered = Its source has no such action.
why-not-runner-has-it = Its runner may be working on the row, so only a stuck one is acted on.
why-not-unmapped = The mapping does not know the row's phase or step.
alert-watch-down = The workflows of { $source } cannot be read, so what is shown of them is old.
