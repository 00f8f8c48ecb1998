apiVersion: 1
datasources:
  - name: Prometheus
    # The alert rules refer to this uid.
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData: {timeInterval: 30s}
