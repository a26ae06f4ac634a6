## Alerts

alert-oldest-unpublished = The { $source } outbox has a message unpublished for { $value }.
alert-slot-lag = The replication slot of { $source } is holding { $value } of WAL on its disk.
alert-relay-silent = The relay of { $source } has not run for { $value }.
alert-clean-up-silent = The outbox clean-up of { $source } has not run for { $value }.
alert-outbox-down = The { $source } outbox cannot be read.
alert-outbox-unfit = The { $source } outbox needs a change.
alert-idempotency-unfit = The keys of { $source } cannot be expired.
alert-watch-unfit = The watch on the workflows of { $source } needs a change.
alert-idempotency-size = The idempotency table of { $source } has grown to { $value }.
alert-expiry-silent = The key expiry of { $source } has not run for { $value }.
alert-expired-keys = { $source } still holds keys that expired { $value } ago; its expiry job has stopped.
alert-idempotency-down = The idempotency table of { $source } cannot be read.
alert-stuck = { $value } workflows are stuck.
alert-missing-service = No running node declares the service { $source }. Workflows waiting for it: { $value }.
alert-oldest-stuck = A workflow has been stuck for { $value }.
alert-oldest-transaction = A transaction in sagadesk's database has been open for { $value }. Everything slows until it ends.
