# The variables come from the Secret named shiftmon.
state_dir: /var/lib/shiftmon/state
mlflow:
  tracking_uri: ${MLFLOW_TRACKING_URI}
prometheus:
  listen: 0.0.0.0:9465
notify:
  - alertmanager: ${ALERTMANAGER_URL}
monitors:
  - name: loans
    baseline: {url: "${DATABASE_URL}", table: training_rows}
    live: {url: "${DATABASE_URL}", table: predictions}
    time: issued_at
    label: defaulted
    window: 1d
