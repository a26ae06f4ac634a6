title: Debezium
outbox:
  has: [id, aggregatetype, aggregateid, type, payload]
  note: Debezium reads messages from the database's log and marks none, so its backlog is unknown.
  settings:
    table: outboxevent
    columns: { id: id, topic: type, key: aggregateid, payload: payload, created_at: timestamp or created_at }
    marks_delivery: false
idempotency:
  has: [eventid, timeofreceiving]
  settings:
    table: consumedmessage
    columns: { key: eventid, created_at: timeofreceiving }
# The table of Debezium's saga example, which many teams have copied.
sagas:
  has: [id, currentstep, type, payload, stepstatus or stepstate, sagastatus or status]
  settings:
    table: sagastate
    flow: debezium
    columns: { id: id, type: type, step: currentstep, phase: sagastatus or status, payload: payload }
    phases: { forward: STARTED, compensating: ABORTING, compensated: ABORTED, completed: COMPLETED }
