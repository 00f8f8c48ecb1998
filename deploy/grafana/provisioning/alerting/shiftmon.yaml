# For those who alert from Grafana. Give these a contact point only if shiftmon's `notify` is empty.
apiVersion: 1
groups:
  - orgId: 1
    name: shiftmon
    folder: shiftmon
    interval: 1m
    rules:
      - uid: shiftmon-concept-spike
        title: Concept spike
        condition: open
        for: 1m
        # A daemon or a Prometheus that is down must not read as a spike, nor end one.
        noDataState: KeepLast
        execErrState: KeepLast
        labels: {severity: critical}
        annotations:
          summary: The link between features and label has changed for {{ $labels.monitor }}.
        data:
          - refId: value
            datasourceUid: prometheus
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: value
              instant: true
              # One series for each cause. Without one the second half gives 0, as no data would keep the rule firing.
              expr: >-
                max by (monitor, incident) (max_over_time(shiftmon_incident_open{alert="concept_spike"}[1h]))
                or on (monitor) max by (monitor) (max_over_time(shiftmon_alert_active{alert="concept_spike"}[1h]))
          - &above-zero
            refId: open
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: open
              type: threshold
              expression: value
              conditions:
                - evaluator: {type: gt, params: [0]}

      - uid: shiftmon-model-failure
        title: Model failure
        condition: open
        for: 1m
        noDataState: KeepLast
        execErrState: KeepLast
        labels: {severity: critical}
        annotations:
          summary: The loss of {{ $labels.monitor }} is far above what its rows should give.
        data:
          - refId: value
            datasourceUid: prometheus
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: value
              instant: true
              expr: >-
                max by (monitor, incident) (max_over_time(shiftmon_incident_open{alert="model_failure"}[1h]))
                or on (monitor) max by (monitor) (max_over_time(shiftmon_alert_active{alert="model_failure"}[1h]))
          - *above-zero

      - uid: shiftmon-input-failure
        title: Input failure
        condition: open
        for: 1m
        noDataState: KeepLast
        execErrState: KeepLast
        labels: {severity: critical}
        annotations:
          summary: A feature or the score of {{ $labels.monitor }} arrives broken.
        data:
          - refId: value
            datasourceUid: prometheus
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: value
              instant: true
              expr: >-
                max by (monitor, incident) (max_over_time(shiftmon_incident_open{alert="input_failure"}[1h]))
                or on (monitor) max by (monitor) (max_over_time(shiftmon_alert_active{alert="input_failure"}[1h]))
          - *above-zero

      - uid: shiftmon-warning
        title: Warning
        condition: open
        for: 1m
        noDataState: KeepLast
        execErrState: KeepLast
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.alert }} is open for {{ $labels.monitor }}."
        data:
          - refId: value
            datasourceUid: prometheus
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: value
              instant: true
              expr: max by (monitor, alert) (max_over_time(shiftmon_alert_active{alert!~"concept_spike|model_failure|input_failure"}[1h]))
          - *above-zero

      - uid: shiftmon-down
        title: Daemon down
        condition: open
        for: 10m
        noDataState: Alerting
        execErrState: Alerting
        labels: {severity: warning}
        annotations:
          summary: Prometheus cannot scrape shiftmon, so concept shift may go unseen.
        data:
          - refId: value
            datasourceUid: prometheus
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: value
              instant: true
              expr: 1 - up{job="shiftmon"}
          - *above-zero
