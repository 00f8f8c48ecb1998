"""The real monitor on a simulated loan book."""
