# Start it with the order's number as its key, and a payload such as order.json.
name: checkout
title: Checkout
search: [order_id, email]
private: [email, deposit_secret]
steps:
  - name: reserve
    title: Reserve the stock
    run:
      emit: stock.reserve
      to: bus
      body: { order_id: $.order_id, sku: $.sku, quantity: $.quantity }
      replies:
        - { if: { $.reserved: true }, then: done }
        - { if: { $.reserved: false }, then: refused }
      pending: { signal: reserved, within: 5m }
    undo: { emit: stock.release, to: bus, body: { order_id: $.order_id } }
    says: { done: The stock is reserved., refused_for_customer: It is out of stock. }

  - name: card
    title: Charge the card
    when: { $.method: card }
    run:
      call: POST stripe/payment_intents
      body:
        amount: $.total
        currency: krw
        payment_method: $.payment_token
        confirm: true
        description: { text: "Order {order_id}" }
        metadata: { order: $.order_id }
      save: { payment_intent: $.id }
      pending: { signal: card_paid, within: 1h }
    undo:
      call: POST stripe/refunds
      body: { payment_intent: $.payment_intent }
      save: { refund: $.id }
      pending: { poll: "GET stripe/refunds/{refund}", every: 1m, within: 10d }
    says: &paid
      waiting: We are waiting for the payment to be confirmed.
      done: The payment was taken.
      undone: The payment was refunded.
      cleared: Any payment was returned.
      refused_for_customer: The payment was declined.

  - name: transfer
    title: Take the bank transfer
    when: { $.method: transfer }
    run:
      call: POST toss/payments/confirm
      body: { paymentKey: $.payment_token, orderId: $.order_id, amount: $.total }
      save: { deposit_secret: $.secret }
      # The webhook tells of the deposit. The poll finds one whose webhook was lost, and settles a call in doubt.
      pending: { signal: deposit, poll: "GET toss/payments/{payment_token}", every: 30m, within: 3d }
    undo:
      call: POST toss/payments/{payment_token}/cancel
      body: { cancelReason: The order was cancelled. }
    on_deadline: undo
    says: { waiting: We are waiting for your deposit., done: Your deposit has arrived., undone: Your deposit was returned. }

  # Every other method, so that an unknown one does not ship unpaid.
  - name: abroad
    title: Charge through Adyen
    when: { $.method: { not: [card, transfer] } }
    run:
      call: POST adyen/payments
      body:
        merchantAccount: Shop
        reference: $.order_id
        amount: { currency: KRW, value: $.total }
        paymentMethod: { type: scheme, storedPaymentMethodId: $.payment_token }
      save: { psp_reference: $.pspReference }
      pending: { signal: authorised, within: 1h }
    undo:
      call: POST adyen/payments/{psp_reference}/reversals
      body: { merchantAccount: Shop, reference: $.order_id }
      pending: { signal: reversed, within: 2d }
    says: *paid

  - name: ship
    title: Book the parcel
    run:
      call: POST carrier/bookings
      body: { reference: $.order_id, postcode: $.postcode }
      save: { booking: $.id }
      replies:
        - { if: { $.state: BOOKED }, then: done }
        - { if: { $.state: FAILED }, then: refused }
        - { if: { $.state: PENDING }, then: pending }
      pending: { poll: "GET carrier/bookings/{booking}", every: 2s, within: 2h }
    undo: POST carrier/bookings/{booking}/cancel
    says: { waiting: The carrier is booking the parcel., done: The parcel is booked. }

  - name: mail
    title: Send the receipt
    optional: true
    run:
      call: POST mailer/messages
      body: { to: $.email, order: $.order_id, subject: { text: "Order {order_id} is on its way" } }
    undo: none
    fix_within: 10m
