rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: sagadesk is down only when every node is
    interval: 1m
    input_series:
      - { series: 'up{job="sagadesk", instance="a"}', values: 1 0 0 0 0 0 0 }
      - { series: 'up{job="sagadesk", instance="b"}', values: 1 1 1 1 0 0 0 }
    alert_rule_test:
      - { eval_time: 3m, alertname: SagadeskDown, exp_alerts: [] }
      - eval_time: 6m
        alertname: SagadeskDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No sagadesk node answers. Workflows and relays have stopped. }

  - name: an alert that two nodes report fires once
    interval: 1m
    input_series:
      - { series: 'sagadesk_alert{kind="oldest_unpublished", source="shop", instance="a"}', values: 0 1 }
      - { series: 'sagadesk_alert{kind="oldest_unpublished", source="shop", instance="b"}', values: 0 1 }
    alert_rule_test:
      - { eval_time: 0m, alertname: SagadeskOutboxLate, exp_alerts: [] }
      - eval_time: 1m
        alertname: SagadeskOutboxLate
        exp_alerts:
          - exp_labels: { severity: warning, source: shop }
            exp_annotations: { summary: The shop outbox has an old unpublished message. }
