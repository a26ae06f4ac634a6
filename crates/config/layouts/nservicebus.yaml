title: NServiceBus
sagas:
  has: [Id, Metadata, Data, SagaTypeVersion, Concurrency]
  is_the_teams: true
  note: NServiceBus keeps no phase, step or time, and deletes a saga when it ends. So every row is an open saga.
  settings:
    columns: { id: Id, payload: Data }
    phases: { forward: {} }
    deleted_when_ended: true
outbox:
  has: [MessageId, Dispatched, DispatchedAt, Operations]
  note: A row holds all that one incoming message gave rise to, and keeps no time of creation.
  settings:
    columns: { id: MessageId, payload: Operations, published_at: Dispatched }
others: [TimeoutData, SubscriptionData]
