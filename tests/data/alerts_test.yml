# For `promtool test rules`: each rule fires for the instance that is in trouble, and for no other.
rule_files: [../../share/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'looplag_delay_seconds_bucket{instance="slow",thread="main",le="0.05"}', values: 0+58000x20}
      - {series: 'looplag_delay_seconds_bucket{instance="slow",thread="main",le="0.1"}', values: 0+60000x20}
      - {series: 'looplag_delay_seconds_bucket{instance="slow",thread="main",le="+Inf"}', values: 0+60000x20}
      - {series: 'looplag_delay_seconds_bucket{instance="fine",thread="main",le="0.05"}', values: 0+59500x20}
      - {series: 'looplag_delay_seconds_bucket{instance="fine",thread="main",le="0.1"}', values: 0+60000x20}
      - {series: 'looplag_delay_seconds_bucket{instance="fine",thread="main",le="+Inf"}', values: 0+60000x20}
      - {series: 'looplag_stall_age_seconds{instance="hung",thread="main"}', values: 0+60x20}
      - {series: 'looplag_stall_age_seconds{instance="fine",thread="main"}', values: 0.3+0x20}
      - {series: 'looplag_stall_age_seconds{instance="fine",thread="worker"}', values: 0+60x20}
      - {series: 'looplag_pool_saturated_seconds_total{instance="queueing"}', values: 0+50x20}
      - {series: 'looplag_processes{instance="queueing"}', values: 1+0x20}
      - {series: 'looplag_pool_saturated_seconds_total{instance="fine"}', values: 0+50x20}
      - {series: 'looplag_processes{instance="fine"}', values: 8+0x20}
      - {series: 'looplag_build_info{instance="blind"}', values: 1+0x20}
      - {series: 'looplag_build_info{instance="fine"}', values: 1+0x20}
      - {series: 'looplag_observed_seconds_total{instance="fine",thread="main"}', values: 0+60x20}
      - {series: 'looplag_lost_total{instance="lossy",kind="loops"}', values: 0+1x20}
      - {series: 'looplag_lost_total{instance="fine",kind="samples"}', values: 0+1x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="EventLoopDelayHigh",instance="slow"}', value: 1}
          - {labels: '{alertname="EventLoopHung",instance="hung"}', value: 1}
          - {labels: '{alertname="ThreadPoolSaturated",instance="queueing"}', value: 1}
          - {labels: '{alertname="LooplagMeasuresNothing",instance="blind"}', value: 1}
          - {labels: '{alertname="LooplagLosesData",instance="lossy"}', value: 1}
