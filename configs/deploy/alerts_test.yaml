rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: WeirDown
    interval: 1m
    input_series:
      - {series: 'weir_ready{topology="shop",instance="a"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: WeirDown, eval_time: 10m, exp_alerts: []}
      - alertname: WeirDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, topology: shop}
            exp_annotations: {summary: "No instance of shop answers."}

  - name: WeirDown lasts as long as the outage
    interval: 1m
    input_series:
      - {series: 'weir_ready{topology="shop",instance="a"}', values: 1x10 stale _x300 1x20}
    alert_rule_test:
      - alertname: WeirDown
        eval_time: 5h
        exp_alerts:
          - exp_labels: {severity: critical, topology: shop}
            exp_annotations: {summary: "No instance of shop answers."}
      - {alertname: WeirDown, eval_time: 5h20m, exp_alerts: []}

  - name: WeirStalled
    interval: 1m
    input_series:
      - {series: 'weir_snapshot_timestamp_seconds{topology="shop",instance="a"}', values: 0+60x10 600x10}
    alert_rule_test:
      - {alertname: WeirStalled, eval_time: 10m, exp_alerts: []}
      - alertname: WeirStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, topology: shop, instance: a}
            exp_annotations: {summary: "a is held up, most likely by brokers that it cannot reach. See its log."}

  - name: WeirFallingBehind
    interval: 1m
    input_series:
      - {series: 'weir_lag_offsets{topology="shop",instance="a",segment="orders"}', values: 0+20000x20 380000-10000x20}
    alert_rule_test:
      - {alertname: WeirFallingBehind, eval_time: 10m, exp_alerts: []}
      - {alertname: WeirFallingBehind, eval_time: 35m, exp_alerts: []}
      - alertname: WeirFallingBehind
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, topology: shop, segment: orders}
            exp_annotations: {summary: "The lag of orders in shop keeps growing. If weir_busy_ratio is near 1, add instances."}

  - name: WeirWatermarkBehind
    interval: 1m
    input_series:
      - {series: 'weir_watermark_delay_seconds{topology="shop",instance="a",segment="orders"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: WeirWatermarkBehind, eval_time: 20m, exp_alerts: []}
      - alertname: WeirWatermarkBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, topology: shop, segment: orders}
            exp_annotations: {summary: "Event time in orders of shop is over 15 minutes behind, so windows close late."}

  - name: WeirDeadLetters
    interval: 1m
    input_series:
      - {series: 'weir_records_dead_total{topology="shop",instance="a",step="orders",kind="source",reason="decode"}', values: _x5 1x20 2x5}
    alert_rule_test:
      - {alertname: WeirDeadLetters, eval_time: 3m, exp_alerts: []}
      - {alertname: WeirDeadLetters, eval_time: 22m, exp_alerts: []}
      - alertname: WeirDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, topology: shop, step: orders, reason: decode}
            exp_annotations: {summary: "orders in shop makes dead letters (decode)."}
      - alertname: WeirDeadLetters
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: warning, topology: shop, step: orders, reason: decode}
            exp_annotations: {summary: "orders in shop makes dead letters (decode)."}

  - name: WeirTransactionsFailing
    interval: 1m
    input_series:
      - {series: 'weir_transactions_failed_total{topology="shop",instance="a"}', values: 0x5 1x15 2+1x10}
    alert_rule_test:
      - {alertname: WeirTransactionsFailing, eval_time: 10m, exp_alerts: []}
      - alertname: WeirTransactionsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, topology: shop, instance: a}
            exp_annotations: {summary: "Transactions of a keep failing, and their work is done again. See its log."}

  - name: WeirSlowCommits
    interval: 1m
    input_series:
      - {series: 'weir_commit_duration_seconds_bucket{topology="shop",instance="a",le="2.5"}', values: 0+10x10 100x30}
      - {series: 'weir_commit_duration_seconds_bucket{topology="shop",instance="a",le="5"}', values: 0+10x41}
      - {series: 'weir_commit_duration_seconds_bucket{topology="shop",instance="a",le="+Inf"}', values: 0+10x41}
    alert_rule_test:
      - {alertname: WeirSlowCommits, eval_time: 10m, exp_alerts: []}
      - alertname: WeirSlowCommits
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, topology: shop}
            exp_annotations: {summary: "A tenth of the commits of shop take over 2.5 s. Look at the brokers."}

  - name: WeirNotReady
    interval: 1m
    input_series:
      - {series: 'weir_ready{topology="shop",instance="a"}', values: 0x40}
    alert_rule_test:
      - {alertname: WeirNotReady, eval_time: 20m, exp_alerts: []}
      - alertname: WeirNotReady
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, topology: shop, instance: a}
            exp_annotations: {summary: "a has not been ready for 30 minutes. Its /v1/status says why."}

  - name: WeirTasksKeepMoving
    interval: 1m
    input_series:
      - {series: 'weir_handoffs_total{topology="shop",instance="a",direction="out"}', values: 0x5 64x30 65+1x30}
    alert_rule_test:
      - {alertname: WeirTasksKeepMoving, eval_time: 20m, exp_alerts: []}
      - alertname: WeirTasksKeepMoving
        eval_time: 62m
        exp_alerts:
          - exp_labels: {severity: warning, topology: shop}
            exp_annotations: {summary: "Tasks of shop keep changing hands. Look for an instance that restarts."}
