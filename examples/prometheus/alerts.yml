groups:
  - name: weft
    rules:
      # A run that has ended no longer answers, so the last term keeps it quiet.
      - alert: WeftRunStalled
        expr: changes(weft_simulated_seconds[5m]) == 0 and weft_progress_ratio < 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Simulated time stands still in the run at {{ $labels.instance }}"
