global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - daemon.rules.yml
  # Add incidents.rules.yml only if shiftmon's `notify` is empty, or each incident is told twice.

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The rules and the dashboard rely on this job's name.
  - job_name: shiftmon
    static_configs:
      - targets: [shiftmon:9465]
