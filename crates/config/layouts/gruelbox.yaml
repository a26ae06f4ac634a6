title: gruelbox transaction-outbox
outbox:
  has: [id, invocation, nextAttemptTime, attempts, blocked, processed]
  note: It keeps no time of creation. A blocked entry reads as parked; free it with the library's `unblock`.
  settings:
    table: txno_outbox
    columns: { id: id, topic: topic, payload: invocation, published_at: processed, tries: attempts }
    failing: { attempts: { not: [0, null] } }
    # On MySQL this column may be text.
    parked: { blocked: [true, 1] }
others: [txno_sequence, txno_version]
