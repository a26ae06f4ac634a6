# `sagadesk serve` reads this file when it starts. Paths are relative to it.
# ${NAME} in a value reads an environment variable; put such a value in quotes.

# The address that people open, when a proxy is in front. It may have a path.
# public_url: https://ops.example.com/sagas

# Every .yaml, .yml and .json file in this folder is a flow.
flows: flows

# A flow can call these services and no others.
services:
  orders:
    url: http://127.0.0.1:9001
  payments:
    url: http://127.0.0.1:9002
    # headers: { Authorization: "Bearer ${PAYMENTS_TOKEN}" }
    # max_in_flight: 256    # calls at once, per node
    # keys_last: 24h        # how long the service remembers an Idempotency-Key
  inventory:
    url: http://127.0.0.1:9003
  shipping:
    url: http://127.0.0.1:9004

# Which team has a case, counted from when it opens.
escalation:
  - { after: 0s, team: operations }
  - { after: 30m, team: managers }
