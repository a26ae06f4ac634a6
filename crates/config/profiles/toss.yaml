# Toss Payments: confirming and cancelling a payment, and the webhook about a deposit.
# Give the secret key as auth: { basic: { user: "${KEY}" } }.
keys_last: 15d
replies:
  - { for: undo, if: { $.code: ALREADY_CANCELED_PAYMENT }, then: done }
  # An earlier try is running, or has been applied. Only a look-up or a webhook says how it ended.
  - { if: { $.code: [IDEMPOTENT_REQUEST_PROCESSING, ALREADY_PROCESSED_PAYMENT] }, then: unknown }
  - { if: { status: [400, 403], $.code: [PROVIDER_ERROR, FORBIDDEN_CONSECUTIVE_REQUEST] }, then: retry }
  - if:
      $.code:
        - INVALID_REJECT_CARD
        - INVALID_STOPPED_CARD
        - INVALID_CARD_EXPIRATION
        - EXCEED_MAX_DAILY_PAYMENT_COUNT
        - EXCEED_MAX_PAYMENT_AMOUNT
        - REJECT_CARD_PAYMENT
        - REJECT_CARD_COMPANY
        - NOT_FOUND_PAYMENT_SESSION
    then: refused
  - { if: { status: 409 }, then: unknown }
  # Any other code, such as INVALID_API_KEY, is not known to be a decline.
  - { if: { status: { above: 399, below: 500, not: [408, 429] } }, then: stuck }

  - { for: [check, run, confirm], if: { $.status: DONE }, then: done }
  - { for: [check, run, confirm], if: { $.status: WAITING_FOR_DEPOSIT }, then: pending }
  - { for: [check, run, confirm], if: { $.status: [ABORTED, EXPIRED, CANCELED] }, then: refused }
  - { for: undo, if: { $.status: [CANCELED, PARTIAL_CANCELED] }, then: done }
