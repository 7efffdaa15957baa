# Scrapes a run started with --metrics 127.0.0.1:9464:
#   prometheus --config.file=prometheus.yml --web.listen-address=127.0.0.1:9090
global:
  scrape_interval: 5s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: weft
    static_configs:
      - targets: ["127.0.0.1:9464"]
