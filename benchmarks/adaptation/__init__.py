"""Density ratios and weights, against known answers, the published tables and other libraries."""
