# shiftmon's incidents as Prometheus alerts, for those who do not use `notify`.
# The daemon has already weighed significance, size and the false-alarm budget, so no rule has a threshold.
# Segments are merged, so that one change pages once. The look back of an hour bridges a restart.
groups:
  - name: shiftmon-incidents
    rules:
      - alert: ShiftmonConceptSpike
        expr: max by (monitor) (max_over_time(shiftmon_alert_active{alert="concept_spike"}[1h])) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The link between features and label has changed for {{ $labels.monitor }}.
          description: Its size, drivers and advice are in the MLflow experiment shiftmon/{{ $labels.monitor }}.

      - alert: ShiftmonWarning
        expr: max by (monitor, alert) (max_over_time(shiftmon_alert_active{alert!="concept_spike"}[1h])) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.alert }} is open for {{ $labels.monitor }}."
          description: Run `shiftmon history` for the details.
