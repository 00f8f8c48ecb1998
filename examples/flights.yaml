# flights.py writes predictions.parquet and copies this file beside it.
monitors:
  - name: flights
    live: {path: predictions.parquet}
    baseline: {start: 2013-03-01, end: 2013-05-01}   # a date range of the live rows
    time: departure
    timezone: America/New_York
    window: 1mo
    label: late
    score: p_late
    categorical: [weekday]
