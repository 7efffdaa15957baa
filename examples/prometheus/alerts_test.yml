# promtool test rules alerts_test.yml
rule_files:
  - alerts.yml

tests:
  - interval: 1m
    input_series:
      - {series: 'weft_simulated_seconds{instance="moving"}', values: 0+1x20}
      - {series: 'weft_progress_ratio{instance="moving"}', values: 0+0.01x20}
      - {series: 'weft_simulated_seconds{instance="stuck"}', values: 0 1 2+0x18}
      - {series: 'weft_progress_ratio{instance="stuck"}', values: 0 0.1 0.2+0x18}
      - {series: 'weft_simulated_seconds{instance="ended"}', values: 0 1 2 stale}
      - {series: 'weft_progress_ratio{instance="ended"}', values: 0 0.4 0.8 stale}
    alert_rule_test:
      - {eval_time: 6m, alertname: WeftRunStalled, exp_alerts: []}
      - eval_time: 15m
        alertname: WeftRunStalled
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations: {summary: Simulated time stands still in the run at stuck}
