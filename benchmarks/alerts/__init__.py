"""How often the alert rules page, and how soon: `python -m benchmarks.alerts DATA_FOLDER`."""
