"""What comes before the daemon: proposing a configuration, and trying one out."""
