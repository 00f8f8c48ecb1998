# What the daemon cannot be trusted to report about itself.
groups:
  - name: shiftmon-daemon
    rules:
      - alert: ShiftmonDown
        expr: up{job="shiftmon"} == 0 or absent(up{job="shiftmon"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Prometheus cannot scrape shiftmon, so concept shift may go unseen.

      - alert: ShiftmonBehind
        expr: shiftmon_lag_seconds > 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.monitor }} has had a window waiting for {{ $value | humanizeDuration }}."

      - alert: ShiftmonOutboxStuck
        expr: shiftmon_outbox_depth > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages wait for {{ $labels.destination }}."

      - alert: ShiftmonReloadFailed
        expr: shiftmon_config_reload_success == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: shiftmon refused its new configuration and still runs the old one.
