"""The statistics' figures become a Result: in the user's words, with a verdict, notes and advice."""
