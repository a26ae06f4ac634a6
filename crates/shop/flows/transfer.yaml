# An order that is paid through a bank, which was not written for sagadesk. Its rules are under `services`.
name: transfer
title: { en: Order by transfer, ko: 계좌이체 주문 }
search: [order_id, customer.email]
private: [customer.phone, address.line]
amount: { value: $.total, currency: KRW }
links: { Back office: "/shop/orders/{order_id}" }
related: [order_id, customer.email]
escalate_after: 30s
steps:
  - name: transfer
    title: { en: Take the transfer, ko: 계좌이체 입금 }
    when: { $.total: { above: 0 } }
    run:
      call: POST bank/transfers
      body: { order: $.order_id, amount: $.total, account: $.card, memo: { text: "Order {order_id}" } }
      pending: { signal: deposit, poll: "GET bank/transfers/{order_id}", every: 15s, within: 10m }
    undo:
      call: POST bank/transfers/{order_id}/return
      title: { en: Return the transfer, ko: 입금액 반환 }
      body: {}
    on_deadline: undo
    says:
      pending: { en: No transfer has arrived., ko: 입금되지 않았습니다. }
      waiting: { en: We are waiting for your transfer., ko: 입금을 기다리고 있습니다. }
      done: { en: Your transfer has arrived., ko: 입금이 확인되었습니다. }
      undone: { en: Your transfer was returned., ko: 입금액을 돌려드렸습니다. }
      refused_for_customer: { en: The bank declined the transfer., ko: 은행에서 이체를 거절했습니다. }

  - name: ship
    title: { en: Book the shipment, ko: 배송 접수 }
    run:
      call: POST shipping/orders/{order_id}/ship
      body: { line: $.address.line, postcode: $.address.postcode }
      save: { tracking_number: $.id }
    on_refusal: fix
    fix_within: 10m
    says:
      pending: { en: The shipment has not been booked., ko: 배송이 접수되지 않았습니다. }
      done: { en: The shipment was booked., ko: 배송이 접수되었습니다. }
