apiVersion: 1
providers:
  - name: shiftmon
    folder: shiftmon
    type: file
    options: {path: /etc/grafana/dashboards}
