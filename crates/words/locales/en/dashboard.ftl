## The dashboard

nav-dashboard = Dashboard
dashboard-period = Period
dashboard-causes = Why cases opened
dashboard-flows = How flows end
dashboard-no-flows = No workflow started in this period.
dashboard-holders = Who has what
dashboard-nothing-late = Nothing is late.
dashboard-level = level { $level }
figure-open = Open cases
figure-unowned = { $count } without an owner
figure-to-approve = waiting for a second person
figure-with = With { $team }
figure-with-teams = With a team
figure-none-handed = none handed over
figure-oldest = oldest { $length }
figure-before = { $count } in the same part of the previous period
figure-take = Time to take, median
figure-resolve = Time to resolve, median
figure-p90 = 9 in 10 within { $length } · of { $count }
figure-none = None in this period
cases-opened = Cases opened
cases-taken = Cases taken
cases-closed = Cases closed
cases-none-advice = Choose a longer period on the dashboard.
chart-opened = { $count } opened
chart-closed = { $count } closed
column-flow = Flow
column-completed = Completed
column-compensated = Compensated
column-resolved = Resolved
column-late = Late now
column-team = Team
column-owner = Owner
column-open = Open
column-oldest-case = Oldest
column-cause = Cause
column-opened = Opened
column-taken-after = Taken after
column-closed-after = Closed after

## Exports

export = Export CSV
column-ended = Ended
column-fix-by = Fix by
column-taken = Taken
column-from = From
column-until = Until

## Money, approvals and periods

figure-at-stake = Money at stake
figure-in-queue = in the queue now
figure-no-amounts = nothing in the queue has an amount
dashboard-in-period = In the period
dashboard-approvals = Waiting for approval
dashboard-losses = Why workflows were compensated
dashboard-lost = { $count } in all
column-asked-by = Asked by
column-waiting-for = Waiting for
column-takes = Time to complete
column-cases = Cases
took-half = half within { $length }
took-most = 9 in 10 within { $length }
length-h = { $h } h
period-custom = Other days
period-from = First day
period-to = Last day
period-show = Show
chart-per-5-minutes = { $about } per 5 minutes
chart-per-hour = { $about } per hour
chart-per-day = { $about } per day
