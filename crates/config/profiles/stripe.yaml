# Stripe's API v1: payment intents, charges and refunds, and the events about them.
encoding: form
keys_last: 24h
replies:
  # After a conflict or a server error the try may be running or done, so it keeps its key whatever the header says.
  - { if: { any: [{ status: 409 }, { status: { above: 499 } }] }, then: unknown }
  - { if: { status: { above: 399 }, header.Stripe-Should-Retry: true }, then: retry }
  - { if: { status: 402, $.error: { present: true } }, then: refused }
  - { if: { status: 429, header.Stripe-Should-Retry: { not: false } }, then: retry }
  # Bad parameters and bad credentials are our fault, and no decline.
  - { if: { status: { above: 399 } }, then: stuck }

  - { for: [check, run, confirm], if: { $.status: succeeded }, then: done }
  - { for: [check, run], if: { $.status: requires_capture }, then: done }
  - { for: [check, run, confirm], if: { $.status: [canceled, failed] }, then: refused }
  - for: [check, run]
    if: { $.status: requires_payment_method, $.last_payment_error: { present: true } }
    then: refused

  # An undo is a refund that succeeds, or a payment intent that is cancelled.
  - { for: undo, if: { $.status: succeeded, $.object: { not: [payment_intent, charge] } }, then: done }
  - { for: undo, if: { $.object: refund, $.status: [canceled, failed] }, then: refused }
  - { for: undo, if: { $.status: canceled }, then: done }

  - { if: { $.status: [processing, requires_action, pending] }, then: pending }

  # A whole event, where its inbound has no `body: $.data.object`.
  - { for: [run, confirm], if: { $.type: payment_intent.succeeded }, then: done }
  - { for: run, if: { $.type: payment_intent.amount_capturable_updated }, then: done }
  - { for: [run, confirm], if: { $.type: [payment_intent.payment_failed, payment_intent.canceled] }, then: refused }
  - { if: { $.type: [payment_intent.created, payment_intent.processing, payment_intent.requires_action] }, then: pending }
