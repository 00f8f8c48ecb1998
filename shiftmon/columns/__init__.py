"""A frame becomes arrays: roles, types, encoding and data quality."""
