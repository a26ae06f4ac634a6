title: Eventuate Tram
sagas:
  has: [saga_type, saga_id, state_name, end_state, compensating]
  note: Eventuate numbers its steps from 0 and keeps no names for them.
  settings:
    table: eventuate.saga_instance
    flow: eventuate
    columns: { id: saga_id, type: saga_type, step: state_name, payload: saga_data_json }
    step_field: currentlyExecuting
    step_is: current
    first_step: 0
    phases:
      stuck: { failed: true }
      compensated: { end_state: true, compensating: true }
      completed: { end_state: true }
      compensating: { compensating: true }
      forward: {}
outbox:
  has: [id, destination, headers, payload, published]
  may_not_mark: true
  note: Eventuate sets `published` only when its CDC service polls. One that reads the log marks nothing.
  settings:
    table: eventuate.message
    # Where the database numbers the messages, `id` is empty.
    columns: { id: dbid or id, topic: destination, payload: payload, created_at: creation_time, published_at: published }
idempotency:
  named: received_messages
  has: [consumer_id, message_id]
  settings:
    table: eventuate.received_messages
    columns: { key: message_id, step: consumer_id, created_at: creation_time }
others: [saga_instance_participants, saga_lock_table, saga_stash_table, cdc_monitoring, offset_store]
