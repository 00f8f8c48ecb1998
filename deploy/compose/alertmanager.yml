route:
  receiver: tickets
  group_by: [alertname, monitor]
  routes:
    # To keep an alert from the pager, send it elsewhere first:
    # - {matchers: ['alertname=~"input_failure|ShiftmonInputFailure"'], receiver: tickets}
    - matchers: [severity="critical"]
      receiver: pager
      # An incident can last for weeks: remind every four days, not every four hours.
      repeat_interval: 4d

# As they stand, both show alerts only in Alertmanager's own page. Add pagerduty_configs, slack_configs or others.
receivers:
  - name: pager
  - name: tickets
