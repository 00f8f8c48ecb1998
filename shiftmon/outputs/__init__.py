"""Where results and incidents go. Outputs read them and compute no statistics."""
