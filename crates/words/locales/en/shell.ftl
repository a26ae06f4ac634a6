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
go-back = Go back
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
