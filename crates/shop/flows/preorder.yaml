# The same order with holds: nothing is charged or taken until the shipment is booked.
name: preorder
title: { en: Pre-order, ko: 예약 주문 }
search: [order_id, customer.email]
private: [customer.phone, address.line]
amount: { value: $.total, currency: KRW }
links: { Back office: "/shop/orders/{order_id}" }
related: [order_id, customer.email]
escalate_after: 30s
steps:
  - name: payment
    title: { en: Hold the amount, ko: 카드 가승인 }
    check:
      call: POST payments/orders/{order_id}/screen
      title: { en: Check for fraud, ko: 부정 거래 확인 }
      body: { card: $.card }
    try:
      call: POST payments/orders/{order_id}/authorize
      body: { amount: $.total, card: $.card }
      save: { payment_id: $.id }
    confirm:
      call: POST payments/orders/{order_id}/capture
      title: { en: Charge the card, ko: 카드 결제 }
    cancel:
      call: POST payments/orders/{order_id}/void
      title: { en: Lift the hold on the card, ko: 가승인 취소 }
    hold_for: 5m
    fix_within: 1m
    retry: { first: 1s, max: 5s }
    undo_within: 15s
    says:
      pending: { en: The card has not been charged., ko: 카드 결제가 이루어지지 않았습니다. }
      held: { en: "The amount is held on the card, not yet charged.", ko: 카드 가승인만 되었고 아직 결제되지 않았습니다. }
      done: { en: The card was charged., ko: 카드 결제가 완료되었습니다. }
      undone: { en: The hold on the card was lifted., ko: 카드 가승인이 취소되었습니다. }
      refused: { en: The card was not accepted., ko: 사용할 수 없는 카드입니다. }

  - name: stock
    title: { en: Put the stock aside, ko: 재고 임시 확보 }
    try:
      call: POST inventory/orders/{order_id}/hold
      body: { sku: $.item.sku, quantity: $.item.quantity }
      save: { reservation_id: $.id }
    confirm:
      call: POST inventory/orders/{order_id}/keep
      title: { en: Take the stock, ko: 재고 확정 }
    cancel:
      call: POST inventory/orders/{order_id}/release
      title: { en: Put the stock back, ko: 재고 확보 해제 }
    hold_for: 5m
    fix_within: 1m
    retry: { first: 1s, max: 5s }
    undo_within: 15s
    says:
      pending: { en: No stock has been put aside., ko: 재고가 확보되지 않았습니다. }
      held: { en: The stock is put aside., ko: 재고를 임시로 확보했습니다. }
      done: { en: The stock was taken., ko: 재고가 확정되었습니다. }
      undone: { en: The stock was put back., ko: 확보했던 재고가 해제되었습니다. }
      refused: { en: There is not enough stock., ko: 재고가 부족합니다. }

  - name: ship
    title: { en: Book the shipment, ko: 배송 접수 }
    run:
      call: POST shipping/orders/{order_id}/ship
      body: { line: $.address.line, postcode: $.address.postcode }
      save: { tracking_number: $.id }
    on_refusal: fix
    fix_within: 3m
    on_deadline: undo
    retry: { first: 1s, max: 5s }
    says:
      pending: { en: The shipment has not been booked., ko: 배송이 접수되지 않았습니다. }
      done: { en: The shipment was booked., ko: 배송이 접수되었습니다. }
      refused:
        en: "The carrier does not know the postcode {postcode}."
        ko: "택배사에 등록되지 않은 우편번호입니다: {postcode}"
