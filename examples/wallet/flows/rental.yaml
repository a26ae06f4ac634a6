name: rental
title: Rent a bicycle
steps:
  - name: fee
    title: Take the booking fee
    run:
      call: POST wallet/debits
      body: { order_id: $.order_id, owner: $.owner, amount: $.fee }
    undo: POST wallet/refunds

  - name: rent
    title: Hold the rent
    try:
      call: POST wallet/holds
      body: { order_id: $.order_id, owner: $.owner, amount: $.rent }
    confirm: POST wallet/holds/capture
    cancel: POST wallet/refunds
    hold_for: 10m

  - name: insurance
    title: Pay for the insurance
    run:
      call: POST wallet/debits
      body: { order_id: $.order_id, owner: $.owner, amount: $.insurance }
    undo: POST wallet/refunds
