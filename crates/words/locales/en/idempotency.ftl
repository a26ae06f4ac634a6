## Idempotency keys

nav-idempotency = Idempotency
column-keys = Keys
column-growth = Growth a day
column-expired = Expired, still there
column-expiry = Expiry job
column-step = Step
keys-of = { $source } keys
keys-none = No idempotency table is attached
keys-none-advice = “sagadesk sql” gives a service's database one. Then name that database in sagadesk.yaml:
keys-hung = Claims running too long
keys-hung-count = { $count } hung
key-look-up = Look up
key-not-found = No source has this key. It was never used, was released, or has expired.
key-not-known = Whether this key was used is not known, since a source did not answer. The others do not have it.
key-running = Running
key-hung = Hung
key-stored = Reply stored
key-since = Claimed
key-expires = Kept until
key-reply = Stored reply
key-release = Release
key-release-will = The claim is deleted, and the next call with this key does the work. If the first call did have its effect, such as a charge, it will happen twice. Check with the service first.
key-release-reference = Reference to where you checked
kept-until = kept until { $date }
done-release = The key was released.
