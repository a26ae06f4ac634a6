# A shop's checkout, with no adapter of its own. docs/providers.md explains it.
flows: flows

services:
  stripe:
    url: ${STRIPE_URL} # https://api.stripe.com/v1
    profile: stripe
    headers: { Authorization: "Bearer ${STRIPE_KEY}" }
  toss:
    url: ${TOSS_URL} # https://api.tosspayments.com/v1
    profile: toss
    auth: { basic: { user: "${TOSS_KEY}" } }
  adyen:
    url: ${ADYEN_URL} # https://checkout-test.adyen.com/v71
    profile: adyen
    headers: { X-API-Key: "${ADYEN_KEY}" }
  carrier:
    url: ${CARRIER_URL}
    key_header: X-Request-Id
    auth:
      oauth2: { token_url: "${CARRIER_URL}/token", client_id: shop, client_secret: "${CARRIER_SECRET}", scope: bookings }
  mailer:
    url: ${MAILER_URL}

sinks:
  bus: { nats: "${NATS_URL}" }

inbound:
  stock:
    from: { sink: bus, topic: stock.replies }
    flow: checkout
    key: $.order_id
    signal: reserved
  stripe:
    verify: { stripe: "${STRIPE_WEBHOOK_SECRET}" }
    if: { $.type: [payment_intent.succeeded, payment_intent.payment_failed, payment_intent.canceled] }
    flow: checkout
    key: $.data.object.metadata.order
    body: $.data.object
    signal: card_paid
  deposits:
    verify: { same: { $.secret: $.deposit_secret } }
    flow: checkout
    key: $.orderId
    signal: deposit
  adyen:
    verify: { adyen: "${ADYEN_HMAC_KEY}" }
    flow: checkout
    key: $.merchantReference
    signal:
      authorised: { $.eventCode: AUTHORISATION }
      reversed: { $.eventCode: CANCEL_OR_REFUND }
