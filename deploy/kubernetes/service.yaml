apiVersion: v1
kind: Service
metadata:
  name: shiftmon
  labels:
    app.kubernetes.io/name: shiftmon
spec:
  clusterIP: None
  # The gauges are worth scraping while the daemon is still catching up.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: shiftmon
  ports:
    - {name: metrics, port: 9465, targetPort: metrics}
