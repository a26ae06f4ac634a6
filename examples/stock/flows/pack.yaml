name: pack
title: Pack an order
steps:
  - name: box
    title: Take a box
    run:
      call: POST stock/withdrawals
      body: { order_id: $.order_id, sku: BOX, quantity: 1 }
    undo: POST stock/returns

  - name: goods
    title: Hold the goods
    try:
      call: POST stock/holds
      body: { order_id: $.order_id, sku: $.sku, quantity: $.quantity }
    confirm: POST stock/holds/confirm
    cancel: POST stock/returns
    hold_for: 10m

  - name: card
    title: Take a greeting card
    run:
      call: POST stock/withdrawals
      body: { order_id: $.order_id, sku: CARD, quantity: 1 }
    undo: POST stock/returns
