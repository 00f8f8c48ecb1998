"""Replay a monitor's own history, and plant failures in it: what would have paged, and what would not."""
