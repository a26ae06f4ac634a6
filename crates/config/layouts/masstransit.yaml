title: MassTransit
sagas:
  has: [CorrelationId, CurrentState]
  is_the_teams: true
  note: A state machine's states are your own, so each row is shown as under way in its state until that is Final.
  settings:
    columns: { id: CorrelationId, step: CurrentState, phase: CurrentState }
    # Where states are kept as numbers, Final is 2.
    phases: { ended: [Final, 2], forward: {} }
    deleted_when_ended: true
outbox:
  has: [SequenceNumber, SentTime, OutboxId, Body]
  note: MassTransit deletes what it has delivered, so every row is pending.
  settings:
    table: OutboxMessage
    # SentTime is when the application sent the message to the outbox.
    columns: { id: SequenceNumber, event_id: MessageId, topic: MessageType, key: CorrelationId, payload: Body, created_at: SentTime }
    deleted_on_delivery: true
idempotency:
  has: [MessageId, ConsumerId, Received, Consumed]
  settings:
    table: InboxState
    columns: { key: MessageId, step: ConsumerId, created_at: Received }
    running: { Consumed: null }
others: [OutboxState]
