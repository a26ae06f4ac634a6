# Adyen's Checkout API, and its standard webhooks.
# A capture or a refund is only received, so its call needs a `pending` with the signal that its webhook gives.
keys_last: 7d
replies:
  # An earlier try is still running.
  - { if: { any: [{ status: 409 }, { status: 422, $.errorCode: "704" }, { status: 422, $.code: "704" }] }, then: unknown }
  # A request that Adyen cannot take is our fault, and no decline.
  - { if: { status: { above: 399, below: 500, not: [408, 429] } }, then: stuck }

  - { for: [check, run], if: { $.resultCode: Authorised }, then: done }
  - { if: { status: { below: 300 }, $.resultCode: [Refused, Cancelled, Error] }, then: refused }
  - if: { $.resultCode: [Pending, Received, RedirectShopper, IdentifyShopper, ChallengeShopper, PresentToShopper] }
    then: pending
  - { if: { $.status: received }, then: pending }

  # One item of a webhook.
  - { if: { $.eventCode: [CAPTURE_FAILED, REFUND_FAILED, REFUNDED_REVERSED, OFFER_CLOSED] }, then: refused }
  - { if: { $.eventCode: { present: true }, $.success: ["false", false] }, then: refused }
  - { for: run, if: { $.eventCode: AUTHORISATION, $.success: ["true", true] }, then: done }
  - { for: [run, confirm], if: { $.eventCode: CAPTURE, $.success: ["true", true] }, then: done }
  - for: undo
    if: { $.eventCode: [REFUND, CANCELLATION, CANCEL_OR_REFUND, TECHNICAL_CANCEL], $.success: ["true", true] }
    then: done
