title: Wolverine
outbox:
  named: outgoing_envelopes
  has: [id, owner_id, destination, body, message_type]
  note: Wolverine deletes what it has delivered, so every row is pending.
  settings:
    table: wolverine.wolverine_outgoing_envelopes
    columns: { id: id, topic: message_type, payload: body, created_at: timestamp, tries: attempts }
    deleted_on_delivery: true
    failing: { attempts: { not: [0, null] } }
idempotency:
  named: incoming_envelopes
  has: [id, status, owner_id, message_type, keep_until]
  settings:
    table: wolverine.wolverine_incoming_envelopes
    # Its received_at is an address, not a time.
    columns: { key: id, step: message_type, created_at: timestamp, expires_at: keep_until }
    running: { status: Incoming }
others: [wolverine_dead_letters, wolverine_nodes, wolverine_node_assignments, wolverine_node_records, wolverine_control_queue]
