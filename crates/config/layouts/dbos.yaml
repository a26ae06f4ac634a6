title: DBOS
sagas:
  has: [workflow_uuid, status, name, recovery_attempts]
  note: DBOS records a step once it has ended, so the one under way is unknown. It undoes nothing by itself.
  settings:
    table: dbos.workflow_status
    flow: dbos
    columns: { id: workflow_uuid, type: name, phase: status, payload: inputs, last_error: error, created_at: created_at }
    phases:
      forward: [PENDING, ENQUEUED, DELAYED]
      failed: ERROR
      stuck_forward: [MAX_RECOVERY_ATTEMPTS_EXCEEDED, RETRIES_EXCEEDED]
      completed: SUCCESS
      resolved: CANCELLED
    step_table:
      table: dbos.operation_outputs
      columns: { saga: workflow_uuid, name: function_name, order: function_id, error: error }
      done: { error: null }
      failed: { error: { not: null } }
others: [operation_outputs, workflow_events, workflow_events_history, workflow_inputs, workflow_queue, workflow_schedules]
