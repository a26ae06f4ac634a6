# A credit to an unhappy customer. It moves money, so whatever a person does to it needs a second person.
name: goodwill
title: { en: Goodwill credit, ko: 보상 적립금 }
search: [order_id]
amount: { value: $.amount, currency: KRW }
related: [customer.email]
escalate_after: 30s
steps:
  - name: credit
    title: { en: Credit the customer, ko: 적립금 지급 }
    run:
      call: POST payments/orders/{order_id}/credit
      body: { amount: $.amount }
    on_refusal: fix
    fix_within: 30m
    retry: { first: 5s, max: 1m }
    approval: true
    says:
      pending: { en: No credit has been given., ko: 적립금이 지급되지 않았습니다. }
      done: { en: The credit was given., ko: 적립금이 지급되었습니다. }
      refused:
        en: "The credit is over the limit of {limit:,} won."
        ko: "적립금이 한도인 {limit:,}원을 넘습니다."
