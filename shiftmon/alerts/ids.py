"""Incident ids that come out the same after a crash, a retry or a rerun."""

import json
from datetime import datetime
from hashlib import sha256

from shiftmon.records import Alert


def incident_id(monitor: str, segment: str | None, alert: Alert, opened: datetime) -> str:
    identity = json.dumps([monitor, segment, alert, opened.timestamp()])
    return sha256(identity.encode()).hexdigest()[:16]
