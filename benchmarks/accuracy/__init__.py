"""Shift estimates on cases with known answers."""
