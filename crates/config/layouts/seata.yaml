title: Seata
sagas:
  has: [machine_id, business_key, gmt_started, status, compensation_status, is_running]
  note: All state machines are shown as one flow. To part them, map `type` to machine_id and name each under `types`.
  settings:
    table: seata_state_machine_inst
    flow: seata
    columns: { id: id, key: business_key, payload: start_params, created_at: gmt_started }
    # RU is running, SU succeeded, FA failed with nothing applied, and UN unknown. A restart changes only is_running.
    phases:
      stuck: { is_running: false, status: { not: SU }, compensation_status: [FA, UN] }
      stuck_forward: { is_running: false, status: UN, compensation_status: null }
      compensated:
        - { is_running: false, compensation_status: SU }
        - { is_running: false, status: FA, compensation_status: null }
      completed: { is_running: false, status: SU, compensation_status: null }
      compensating: { is_running: true, compensation_status: RU }
      forward: { is_running: true, compensation_status: null }
    step_table:
      table: seata_state_inst
      columns: { saga: machine_inst_id, name: name, order: gmt_started, id: id, undoes: state_id_compensated_for }
      where: { status: { not: SK } }
      done: { status: SU }
      failed: { status: [FA, UN] }
others: [seata_state_inst, seata_state_machine_def]
