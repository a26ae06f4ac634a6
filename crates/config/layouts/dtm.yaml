title: DTM
sagas:
  has: [gid, trans_type, status, next_cron_time]
  note: DTM's status `failed` means that everything was rolled back. Its steps are named by their branch ids.
  settings:
    table: dtm.trans_global
    flow: dtm
    columns: { id: gid, type: trans_type, phase: status, payload: custom_data, last_error: rollback_reason, created_at: create_time }
    phases: { forward: [submitted, prepared], compensating: aborting, completed: succeed, compensated: failed }
    # A saga has the rows of all its calls from the start, and each is `prepared` until its call has ended.
    step_table:
      table: dtm.trans_branch_op
      columns: { saga: gid, name: branch_id, order: id }
      undo: { op: [compensate, cancel, rollback] }
      done: { status: succeed }
      failed: { status: failed }
others: [trans_branch_op, barrier]
