apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shiftmon
  labels:
    app.kubernetes.io/name: shiftmon
spec:
  # A second replica would keep its own ledger and page a second time.
  replicas: 1
  serviceName: shiftmon
  # With the default policy, a pod that a bad configuration keeps from starting is never replaced.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: shiftmon
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shiftmon
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each mount would open the state folder to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shiftmon
          image: shiftmon
          envFrom:
            - secretRef: {name: shiftmon}
          ports:
            - {name: metrics, containerPort: 9465}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/shiftmon, readOnly: true}
            - {name: state, mountPath: /var/lib/shiftmon}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: shiftmon}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        # The ledger is SQLite, which needs a block device and not a network file system.
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
