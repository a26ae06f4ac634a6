title: CAP
outbox:
  named: published
  has: [Id, Name, Content, Retries, Added, StatusName]
  note: CAP writes local times. It tries a failed message until its FailedRetryCount, which is 50 unless you have changed it.
  settings:
    table: cap.published
    columns: { id: Id, topic: Name, payload: Content, created_at: Added, status: StatusName, tries: Retries }
    statuses: { pending: [Scheduled, Queued, Delayed, Failed], delivered: Succeeded }
    failing: { StatusName: Failed }
    parked: { StatusName: Failed, Retries: 50 }
idempotency:
  named: received
  has: [Id, Name, Group, Retries, Added, StatusName]
  settings:
    table: cap.received
    columns: { key: Id, step: Group, created_at: Added }
    running: { StatusName: { not: Succeeded } }
others: [cap.lock]
