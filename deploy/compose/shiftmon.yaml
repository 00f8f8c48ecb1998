state_dir: /var/lib/shiftmon/state
mlflow:
  tracking_uri: http://mlflow:5000
  ui_url: http://127.0.0.1:5000
prometheus:
  listen: 0.0.0.0:9465
notify:
  # alertmanager.yml keeps warnings away from the pager.
  - alertmanager: http://alertmanager:9093
    min_severity: warning
monitors:
  # This fits the folder that `shiftmon demo` writes. Replace it with your own.
  - name: loans
    baseline: {path: /data/baseline.parquet}
    live: {path: "/data/live/*.parquet"}
    id: loan_id
    time: issued_at
    label: defaulted
    score: p_default
    window: 1mo
