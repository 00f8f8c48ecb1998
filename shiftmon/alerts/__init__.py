"""Pure rules that turn a monitor's windows and health into incidents."""

from shiftmon.alerts.health import Health, review_health
from shiftmon.alerts.review import review_windows
from shiftmon.alerts.tracker import LOOKBACK

__all__ = ["LOOKBACK", "Health", "review_health", "review_windows"]
