title: Axon
sagas:
  has: [saga_id, saga_type, serialized_saga]
  note: Axon keeps no phase, step or time, and deletes a saga when it ends. So every row is an open saga.
  settings:
    table: saga_entry
    flow: axon
    columns: { id: saga_id, type: saga_type, payload: serialized_saga }
    phases: { forward: {} }
    deleted_when_ended: true
others: [association_value_entry, token_entry, domain_event_entry, snapshot_event_entry, dead_letter_entry]
