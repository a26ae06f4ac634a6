# Prometheus rules for sagadesk. They expect its nodes to be scraped at their --metrics-listen, as the job `sagadesk`.
# The thresholds are those under `alerts` in sagadesk.yaml, so the console and Prometheus always agree.
groups:
  - name: sagadesk
    rules:
      # sagadesk cannot announce its own absence, so this is the rule that matters most.
      - alert: SagadeskDown
        expr: absent(up{job="sagadesk"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No sagadesk node answers. Workflows and relays have stopped.

      - alert: SagadeskNodeDown
        expr: up{job="sagadesk"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The sagadesk node {{ $labels.instance }} does not answer.

      - alert: SagadeskDatabaseDown
        expr: sagadesk_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The sagadesk node {{ $labels.instance }} cannot reach its database.

      - alert: SagadeskSlotLag
        expr: max by (source) (sagadesk_alert{kind="slot_lag"}) == 1
        labels: { severity: critical }
        annotations:
          summary: The replication slot of {{ $labels.source }} is holding WAL, and will fill the disk.

      - alert: SagadeskOutboxLate
        expr: max by (source) (sagadesk_alert{kind="oldest_unpublished"}) == 1
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.source }} outbox has an old unpublished message.

      - alert: SagadeskJobSilent
        expr: max by (kind, source) (sagadesk_alert{kind=~"relay_silent|clean_up_silent|expiry_silent|expired_keys"}) == 1
        labels: { severity: warning }
        annotations:
          summary: A job of {{ $labels.source }} has stopped ({{ $labels.kind }}).

      - alert: SagadeskSourceDown
        expr: max by (source) (sagadesk_alert{kind=~"outbox_down|idempotency_down|watch_down"}) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The source {{ $labels.source }} cannot be read.

      - alert: SagadeskInboundDown
        expr: max by (source) (sagadesk_alert{kind="inbound_down"}) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The topic of the inbound {{ $labels.source }} cannot be read.

      - alert: SagadeskInboundUnmatched
        expr: max by (source) (sagadesk_alert{kind="inbound_unmatched"}) == 1
        labels: { severity: warning }
        annotations:
          summary: The inbound {{ $labels.source }} has messages that no workflow has taken.

      - alert: SagadeskTableUnfit
        expr: max by (kind, source) (sagadesk_alert{kind=~"outbox_unfit|idempotency_unfit|watch_unfit"}) == 1
        labels: { severity: warning }
        annotations:
          summary: A table of {{ $labels.source }} or its mapping needs a change. The console gives the remedy.

      - alert: SagadeskIdempotencyTableLarge
        expr: max by (source) (sagadesk_alert{kind="idempotency_size"}) == 1
        labels: { severity: warning }
        annotations:
          summary: The idempotency table of {{ $labels.source }} is over its size.

      - alert: SagadeskWorkflowsStuck
        expr: max by (kind) (sagadesk_alert{kind=~"stuck|oldest_stuck"}) == 1
        labels: { severity: warning }
        annotations:
          summary: Stuck workflows are waiting for an operator ({{ $labels.kind }}).

      - alert: SagadeskServiceMissing
        expr: max by (source) (sagadesk_alert{kind="missing_service"}) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Workflows are waiting for the service {{ $labels.source }}, which no running node declares.

      - alert: SagadeskRefusals
        expr: max by (source) (sagadesk_alert{kind="refusal_share"}) == 1
        labels: { severity: warning }
        annotations:
          summary: Services are refusing more {{ $labels.source }} workflows than usual. The page Causes says why.

      - alert: SagadeskPaused
        expr: max(sagadesk_paused) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: All of sagadesk is paused. No call goes out until someone resumes it.

      - alert: SagadeskLongTransaction
        expr: max(sagadesk_alert{kind="oldest_transaction"}) == 1
        labels: { severity: warning }
        annotations:
          summary: An open transaction is slowing sagadesk's database. The dashboard says whose it is.
