# The steps run in order. When one is refused, those before it are undone, last first.
# A changed file is a new version; workflows that are open end on the version they began with.
name: order
title: Order
search: [order_id, customer.email]    # payload fields that staff can look up
private: [customer.email, customer.phone, "recipients[*].address"]    # masked for support
escalate_after: 5m                    # a workflow still open after this long gets a case

steps:
  - name: order
    title: Create the order
    run: POST orders/orders           # METHOD service/path; the body is the whole payload
    undo: POST orders/orders/{order_id}/cancel

  - name: payment
    title: Charge the card
    run:
      call: POST payments/charges
      body: { order_id: $.order_id, amount: $.total }    # values from the payload
      save: { payment_id: $.id }                         # values from the reply, into the payload
    undo: POST payments/orders/{order_id}/refund
    says:                             # what support may copy to the customer
      pending: The card has not been charged.
      done: The card was charged.
      undone: The charge was refunded.
      cleared: Any charge was reversed.

  - name: reserve
    title: Reserve the stock
    run: POST inventory/reservations
    undo: POST inventory/reservations/release
    on_refusal: fix                   # keep trying while someone mends the cause
    fix_within: 30m
    on_deadline: undo                 # then undo; `stuck` would wait for a person

  - name: ship
    title: Schedule the shipment
    run: POST shipping/shipments      # it has no undo, so it comes last
    on_refusal: fix
