# Alerting rules for `looplag serve`. List this file under rule_files in prometheus.yml.
# Worker threads are often meant to block, so the first two rules judge main threads only.
groups:
  - name: looplag
    rules:
      - alert: EventLoopDelayHigh
        expr: |
          histogram_quantile(0.99, sum by (job, instance, program, script, le) (
            rate(looplag_delay_seconds_bucket{thread="main"}[5m])
          )) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} {{ $labels.script }} on {{ $labels.instance }}: p99 delay is {{ $value | humanizeDuration }}"
          description: The metric looplag_culprit_blocked_seconds names the lines that block the loop.

      - alert: EventLoopHung
        expr: looplag_stall_age_seconds{thread="main"} > 10
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.program }} {{ $labels.script }} on {{ $labels.instance }}: a loop has not polled for {{ $value | humanizeDuration }}"
          description: The metric looplag_culprit_blocked_seconds names the line. Run looplag on the process for the whole stack before you restart it.

      - alert: ThreadPoolSaturated
        expr: rate(looplag_pool_saturated_seconds_total[5m]) / (looplag_processes > 0) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} {{ $labels.script }} on {{ $labels.instance }}: every pool thread is busy {{ $value | humanizePercentage }} of the time"
          description: File, DNS, crypto and zlib work is queueing. Raise UV_THREADPOOL_SIZE; looplag_pool_busy_seconds_total says which work fills the pool.

      - alert: LooplagMeasuresNothing
        expr: looplag_build_info unless on (job, instance) rate(looplag_observed_seconds_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "looplag on {{ $labels.instance }} sees no event loop"
          description: The other alerts cannot fire. Check the exporter's target and its log.

      - alert: LooplagLosesData
        expr: increase(looplag_lost_total{kind!="samples"}[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: "looplag on {{ $labels.instance }} has dropped {{ $labels.kind }}"
          description: Dropped stalls are still in the delay but not in the stall counts. Dropped loops are in neither.
