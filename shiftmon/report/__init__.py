"""A result in words and as pages. They hold no script, fetch nothing, and stay under 1 MB."""
