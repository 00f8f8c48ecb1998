"""The models behind the statistics: sparse generalised linear models, with trees on top, cross-fitted."""
