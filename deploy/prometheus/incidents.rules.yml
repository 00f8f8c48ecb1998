# shiftmon's incidents as Prometheus alerts, for those who do not use `notify`.
# The daemon has already weighed significance, size and the false-alarm budget, so no rule has a threshold.
# A cause has one series of shiftmon_incident_open, however many segments and alerts it sets off, so it pages once,
# and a new cause pages while an old one lasts. The look back of an hour bridges a restart.
groups:
  - name: shiftmon-incidents
    rules:
      - alert: ShiftmonConceptSpike
        expr: max by (monitor, incident) (max_over_time(shiftmon_incident_open{alert="concept_spike"}[1h])) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The link between features and label has changed for {{ $labels.monitor }}.
          description: Its size, drivers and advice are in the MLflow experiment shiftmon/{{ $labels.monitor }}.

      - alert: ShiftmonModelFailure
        expr: max by (monitor, incident) (max_over_time(shiftmon_incident_open{alert="model_failure"}[1h])) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The loss of {{ $labels.monitor }} is far above what its rows should give.
          description: Its size, likely cause and advice are in the MLflow experiment shiftmon/{{ $labels.monitor }}.

      - alert: ShiftmonInputFailure
        expr: max by (monitor, incident) (max_over_time(shiftmon_incident_open{alert="input_failure"}[1h])) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A feature or the score of {{ $labels.monitor }} arrives broken.
          description: The column and what is wrong with it are in the MLflow experiment shiftmon/{{ $labels.monitor }}.

      - alert: ShiftmonWarning
        expr: max by (monitor, alert) (max_over_time(shiftmon_alert_active{alert!~"concept_spike|model_failure|input_failure"}[1h])) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.alert }} is open for {{ $labels.monitor }}."
          description: Run `shiftmon history` for the details.
