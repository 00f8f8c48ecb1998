# promtool test rules rules.test.yml
rule_files: [incidents.rules.yml, daemon.rules.yml]
evaluation_interval: 1m

tests:
  - name: a spike in two segments pages once, lasts through a restart, and ends
    interval: 1m
    input_series:
      - series: shiftmon_incident_open{monitor="loans", segment="", alert="concept_spike", incident="a1"}
        values: _x10 1x19 stale _x18 1x9 stale
      - series: shiftmon_alert_active{monitor="loans", segment="", alert="concept_spike"}
        values: 0x9 1x19 stale _x18 1x9 0x90
      - series: shiftmon_alert_active{monitor="loans", segment="region=north", alert="concept_spike"}
        values: 0x9 1x19 stale _x18 1x9 0x90
    alert_rule_test:
      - {eval_time: 9m, alertname: ShiftmonConceptSpike, exp_alerts: []}
      - eval_time: 12m
        alertname: ShiftmonConceptSpike
        exp_alerts: &spike
          - exp_labels: {monitor: loans, incident: a1, severity: critical}
            exp_annotations:
              summary: The link between features and label has changed for loans.
              description: Its size, drivers and advice are in the MLflow experiment shiftmon/loans.
      - {eval_time: 45m, alertname: ShiftmonConceptSpike, exp_alerts: *spike}
      - {eval_time: 45m, alertname: ShiftmonWarning, exp_alerts: []}
      - {eval_time: 125m, alertname: ShiftmonConceptSpike, exp_alerts: []}

  - name: a failing input or model pages under its own name, and a second cause pages while the first lasts
    interval: 1m
    input_series:
      - series: shiftmon_incident_open{monitor="loans", alert="input_failure", incident="b1"}
        values: 1x30
      - series: shiftmon_incident_open{monitor="loans", alert="input_failure", incident="b2"}
        values: _x20 1x10
      - series: shiftmon_alert_active{monitor="loans", alert="input_failure"}
        values: 1x30
      - series: shiftmon_incident_open{monitor="cards", alert="model_failure", incident="c1"}
        values: 1x30
      - series: shiftmon_alert_active{monitor="cards", alert="model_failure"}
        values: 1x30
    alert_rule_test:
      - eval_time: 5m
        alertname: ShiftmonInputFailure
        exp_alerts:
          - &first
            exp_labels: {monitor: loans, incident: b1, severity: critical}
            exp_annotations: &broken
              summary: A feature or the score of loans arrives broken.
              description: The column and what is wrong with it are in the MLflow experiment shiftmon/loans.
      - eval_time: 25m
        alertname: ShiftmonInputFailure
        exp_alerts:
          - *first
          - {exp_labels: {monitor: loans, incident: b2, severity: critical}, exp_annotations: *broken}
      - eval_time: 5m
        alertname: ShiftmonModelFailure
        exp_alerts:
          - exp_labels: {monitor: cards, incident: c1, severity: critical}
            exp_annotations:
              summary: The loss of cards is far above what its rows should give.
              description: Its size, likely cause and advice are in the MLflow experiment shiftmon/cards.
      - {eval_time: 25m, alertname: ShiftmonConceptSpike, exp_alerts: []}
      - {eval_time: 25m, alertname: ShiftmonWarning, exp_alerts: []}

  - name: covariate shift warns and does not page
    interval: 1m
    input_series:
      - series: shiftmon_alert_active{monitor="loans", alert="covariate_shift"}
        values: 1x10
      - series: shiftmon_alert_active{monitor="loans", alert="concept_spike"}
        values: 0x10
    alert_rule_test:
      - {eval_time: 5m, alertname: ShiftmonConceptSpike, exp_alerts: []}
      - eval_time: 5m
        alertname: ShiftmonWarning
        exp_alerts:
          - exp_labels: {monitor: loans, alert: covariate_shift, severity: warning}
            exp_annotations:
              summary: covariate_shift is open for loans.
              description: Run `shiftmon history` for the details.

  - name: faults of the daemon warn once they have lasted
    interval: 1m
    input_series:
      - {series: 'up{job="shiftmon"}', values: 1x9 0x50}
      - {series: 'shiftmon_lag_seconds{monitor="loans"}', values: 0x9 7200x50}
      - {series: 'shiftmon_outbox_depth{destination="mlflow"}', values: 0x9 3x50}
      - {series: shiftmon_config_reload_success, values: 1x9 0x50}
    promql_expr_test:
      - {eval_time: 15m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
    alert_rule_test:
      - eval_time: 45m
        alertname: ShiftmonDown
        exp_alerts: &down
          - exp_labels: {job: shiftmon, severity: warning}
            exp_annotations: {summary: "Prometheus cannot scrape shiftmon, so concept shift may go unseen."}
      - eval_time: 45m
        alertname: ShiftmonBehind
        exp_alerts:
          - exp_labels: {monitor: loans, severity: warning}
            exp_annotations: {summary: loans has had a window waiting for 2h 0m 0s.}
      - eval_time: 45m
        alertname: ShiftmonOutboxStuck
        exp_alerts:
          - exp_labels: {destination: mlflow, severity: warning}
            exp_annotations: {summary: 3 messages wait for mlflow.}
      - eval_time: 45m
        alertname: ShiftmonReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: shiftmon refused its new configuration and still runs the old one.}

  - name: a daemon that was never scraped is down too
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 15m, alertname: ShiftmonDown, exp_alerts: *down}
