# SHIFTMON_DATA=/path/to/data GRAFANA_ADMIN_PASSWORD=... docker compose up --build
name: shiftmon

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-shiftmon-image: &shiftmon-image
  <<: *confined
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  init: true
  read_only: true
  tmpfs: [/tmp]

services:
  shiftmon:
    <<: *shiftmon-image
    ports: ["127.0.0.1:9465:9465"]
    stop_grace_period: 1m
    volumes:
      - ./shiftmon.yaml:/etc/shiftmon/shiftmon.yaml:ro
      - ${SHIFTMON_DATA:?set SHIFTMON_DATA to the folder that holds your data}:/data:ro
      - shiftmon:/var/lib/shiftmon
    depends_on: [mlflow, alertmanager]

  # Built from the same image, so that client and server have one version.
  mlflow:
    <<: *shiftmon-image
    entrypoint: [mlflow, server]
    command:
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --backend-store-uri=sqlite:////var/lib/shiftmon/mlflow.db
      - --artifacts-destination=/var/lib/shiftmon/artifacts
    environment:
      # MLflow answers 403 to any other Host header.
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
      MLFLOW_MODEL_CATALOG_URI: ""
      # Its job runners, which shiftmon does not use, are nine more processes.
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 5000))"]
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["mlflow:/var/lib/shiftmon"]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=400d
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *confined
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?choose a password for Grafana's admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]

volumes:
  shiftmon:
  mlflow:
  prometheus:
  alertmanager:
  grafana:
