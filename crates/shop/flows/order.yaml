# The demo shop's order. Its timers are short, so that every outcome can be watched within minutes.
name: order
title: { en: Order, ko: 주문 }
search: [order_id, customer.email, customer.phone, payment_id, tracking_number]
private: [customer.phone, address.line]
amount: { value: $.total, currency: KRW }
links: { Back office: "/shop/orders/{order_id}" }
related: [order_id, customer.email]
support_may_cancel: true
escalate_after: 30s
steps:
  - name: order
    title: { en: Create the order, ko: 주문 접수 }
    run:
      call: POST orders/orders/{order_id}/create
      body: { email: $.customer.email, total: $.total }
      save: { receipt_id: $.id }
    undo:
      call: POST orders/orders/{order_id}/cancel
      title: { en: Cancel the order, ko: 주문 취소 }
    fix_within: 10m
    retry: { first: 1s, max: 5s }
    undo_within: 15s
    says:
      pending: { en: The order has not been created., ko: 주문이 접수되지 않았습니다. }
      done: { en: The order was created., ko: 주문이 접수되었습니다. }
      undone: { en: The order was cancelled., ko: 주문이 취소되었습니다. }
      unsure: { en: The order may have been created., ko: 주문이 접수되었는지 아직 확인되지 않았습니다. }
      refused: { en: The order was not accepted., ko: 주문 접수가 거절되었습니다. }

  - name: payment
    title: { en: Charge the card, ko: 카드 결제 }
    runbook: /shop/runbooks/payments
    run:
      call: POST payments/orders/{order_id}/charge
      body: { amount: $.total, card: $.card }
      save: { payment_id: $.id }
    undo:
      call: POST payments/orders/{order_id}/refund
      title: { en: Refund the payment, ko: 결제 환불 }
    fix_within: 10m
    retry: { first: 1s, max: 5s }
    undo_within: 15s
    says:
      pending: { en: The card has not been charged., ko: 카드 결제가 이루어지지 않았습니다. }
      done: { en: The card was charged., ko: 카드 결제가 완료되었습니다. }
      undone: { en: The payment was refunded., ko: 결제 금액이 환불되었습니다. }
      undoing: { en: "The card was charged, and a refund has been asked for.", ko: 카드 결제 후 환불을 요청했습니다. }
      cleared: { en: Any charge was reversed., ko: 결제된 금액이 있었다면 모두 취소되었습니다. }
      unsure: { en: The card may have been charged., ko: 카드 결제가 되었는지 아직 확인되지 않았습니다. }
      refused: { en: The card was declined and has not been charged., ko: 카드 승인이 거절되어 결제되지 않았습니다. }
      refused_for_customer: { en: The card was declined., ko: 카드 승인이 거절되었습니다. }

  - name: screen
    title: { en: Check for fraud, ko: 부정 거래 확인 }
    run:
      call: POST payments/orders/{order_id}/screen
      body: { card: $.card }
      save: { risk: $.risk }
    undo: none
    fix_within: 10m
    retry: { first: 1s, max: 5s }
    says:
      # Only staff read `refused`, and the customer is told nothing of this step.
      refused: { en: The card is reported stolen., ko: 도난 신고된 카드입니다. }

  - name: reserve
    title: { en: Reserve the stock, ko: 재고 확보 }
    runbook: /shop/runbooks/stock
    team: warehouse
    run:
      call: POST inventory/orders/{order_id}/reserve
      body: { sku: $.item.sku, quantity: $.item.quantity }
      save: { reservation_id: $.id }
    undo:
      call: POST inventory/orders/{order_id}/release
      title: { en: Release the stock, ko: 재고 확보 해제 }
    on_refusal: fix
    fix_within: 10m
    on_deadline: undo
    retry: { first: 1s, max: 5s }
    undo_within: 15s
    says:
      pending: { en: No stock has been reserved., ko: 재고가 확보되지 않았습니다. }
      done: { en: The stock was reserved., ko: 재고가 확보되었습니다. }
      undone: { en: The stock was released., ko: 확보했던 재고가 해제되었습니다. }
      unsure: { en: The stock may have been reserved., ko: 재고가 확보되었는지 아직 확인되지 않았습니다. }
      refused:
        en: "Waiting for stock: {wanted} ordered, {available} available."
        ko: "입고를 기다리고 있습니다. 주문 수량은 {wanted}개, 현재 재고는 {available}개입니다."
      refused_for_customer: { en: We are waiting for stock., ko: 입고를 기다리고 있습니다. }

  # A parcel cannot be called back, so this step has no undo and comes last.
  - name: ship
    title: { en: Book the shipment, ko: 배송 접수 }
    runbook: /shop/runbooks/shipping
    run:
      call: POST shipping/orders/{order_id}/ship
      body: { line: $.address.line, postcode: $.address.postcode }
      save: { tracking_number: $.id }
    on_refusal: fix
    fix_within: 10m
    retry: { first: 1s, max: 5s }
    says:
      pending: { en: The shipment has not been booked., ko: 배송이 접수되지 않았습니다. }
      done: { en: The shipment was booked., ko: 배송이 접수되었습니다. }
      unsure: { en: The shipment may have been booked., ko: 배송이 접수되었는지 아직 확인되지 않았습니다. }
      refused:
        en: "The carrier does not know the postcode {postcode}."
        ko: "택배사에 등록되지 않은 우편번호입니다: {postcode}"
      refused_for_customer:
        en: "The carrier does not know the postcode {postcode}. Please check it."
        ko: "택배사에 등록되지 않은 우편번호입니다({postcode}). 확인해 주세요."
