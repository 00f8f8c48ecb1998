"""The monitor: what is due, the checks, the ledger, the outbox and the daemon."""
