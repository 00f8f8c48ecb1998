"""Pages on real streams, beside three simple peers: `python -m benchmarks.paging DATA_FOLDER`."""
