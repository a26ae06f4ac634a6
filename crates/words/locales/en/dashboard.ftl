## The dashboard

nav-dashboard = Dashboard
dashboard-period = Period
dashboard-causes = Top causes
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
figure-before = { $count } by now in the period before
figure-take = Time to take, median
figure-resolve = Time to resolve, median
figure-p90 = p90 { $length } · of { $count }
figure-none = None in this period
cases-opened = Cases opened
cases-taken = Cases taken
cases-closed = Cases closed
cases-none-advice = Choose a longer period on the dashboard.
chart-title-1h = Cases per 5 minutes
chart-title-24h = Cases per hour
chart-title-7d = Cases per day
chart-title-30d = Cases per day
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
