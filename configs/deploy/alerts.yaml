# Example alerts for Prometheus. The thresholds suit a topology that should be seconds behind its input.
# Check a change with: promtool test rules alerts_test.yaml
groups:
  - name: weir
    rules:
      # The alert's own series keeps it firing however long the outage lasts. When you retire a topology, leave it out of
      # both selectors in the brackets for an hour, with topology!="NAME".
      - alert: WeirDown
        expr: |
          (
            group by (topology) (last_over_time(weir_ready[1h]))
            or group by (topology) (last_over_time(ALERTS{alertname="WeirDown"}[1h]))
          ) unless group by (topology) (weir_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No instance of {{ $labels.topology }} answers."

      - alert: WeirStalled
        expr: time() - weir_snapshot_timestamp_seconds > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is held up, most likely by brokers that it cannot reach. See its log."

      - alert: WeirFallingBehind
        expr: |
          sum by (topology, segment) (weir_lag_offsets) > 10000
          and sum by (topology, segment) (weir_lag_offsets) > sum by (topology, segment) (weir_lag_offsets offset 5m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.segment }} in {{ $labels.topology }} keeps growing. If weir_busy_ratio is near 1, add instances."

      - alert: WeirWatermarkBehind
        expr: max by (topology, segment) (weir_watermark_delay_seconds) > 900
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Event time in {{ $labels.segment }} of {{ $labels.topology }} is over 15 minutes behind, so windows close late."

      # A reason's series begins with its first dead letter, which increase() does not see.
      - alert: WeirDeadLetters
        expr: |
          sum by (topology, step, reason) (
            (weir_records_dead_total unless weir_records_dead_total offset 10m) or increase(weir_records_dead_total[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.step }} in {{ $labels.topology }} makes dead letters ({{ $labels.reason }})."

      - alert: WeirTransactionsFailing
        expr: increase(weir_transactions_failed_total[10m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Transactions of {{ $labels.instance }} keep failing, and their work is done again. See its log."

      - alert: WeirSlowCommits
        expr: histogram_quantile(0.9, sum by (topology, le) (rate(weir_commit_duration_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the commits of {{ $labels.topology }} take over 2.5 s. Look at the brokers."

      - alert: WeirNotReady
        expr: weir_ready == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not been ready for 30 minutes. Its /v1/status says why."

      - alert: WeirTasksKeepMoving
        expr: sum by (topology) (changes(weir_handoffs_total{direction="out"}[30m])) > 20
        labels: {severity: warning}
        annotations:
          summary: "Tasks of {{ $labels.topology }} keep changing hands. Look for an instance that restarts."
