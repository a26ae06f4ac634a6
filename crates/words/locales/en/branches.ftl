kind-for-each = for each item
kind-parallel = side by side
kind-flow = another flow

branches-summary = { $troubles ->
        [0] Branches: { $count }
       *[other] Branches: { $count }, of which held up: { $troubles }
    }
branches-more = and { $count } more
branch-done = Done
branch-of = Up to its workflow
branch-open = Open the branch

fact-tally = { $step }: { $done } of { $count } done.
fact-running = { $step }: under way.
headline-branch = { $name }: { $trouble }.
headline-resting = This branch is done.
headline-completed-in-part = Completed, but not every branch did all of its work.
next-resting = It waits for the rest of the workflow, and is undone if that fails.
next-told-to-wait = It makes no call while the whole workflow is paused or stuck.
next-branch-stuck = The other branches go on. This step ends only when an operator has acted on those that are stuck.
next-branch-failing = The other branches go on, and those that fail are tried again.

entry-branch-started = The branch began.
entry-branch-failed = The branch { $branch } turned back.
entry-branch-left-out = The branch { $branch } is left out.
stop-no-list = “{ $step }” cannot begin: { $values } is no list of up to 1,000 items

why-not-in-branch = Its branches are at work. Open the branch, and do that there.
why-not-whole-workflow = This is a branch. Do that to the whole workflow.
why-not-branch-is-done = The branch is done, and waits for the rest of the workflow.
why-not-branch-is-paused = A person has paused the branch that holds it up. Retry that branch.
will-retry-branches = Each branch of “{ $step }” that is failing or stuck is tried again now, and any pause of the whole workflow ends. A branch that was paused by itself stays so.
will-go-without-branches = The workflow goes on without the branches of “{ $step }” that turned back.
will-skip-in-branch = The workflow goes on without “{ $step }” for this branch. If that step is not itself optional, the whole branch is undone and left out.
will-compensate-whole = The whole workflow is undone: this branch, the other branches, and then the steps before them. In this branch that is:

flow-here-now = { $count } here now
flow-usual = usually { $time }
flow-failed = { $failed } of the last { $runs } that ended had a failure
list-at-step = Workflows at { $step }
related-of-branch = Messages of the whole workflow, and keys of this branch
