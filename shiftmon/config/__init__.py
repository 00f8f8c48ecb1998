"""The settings and their validation."""

from shiftmon.config.loading import load_config
from shiftmon.config.monitor import MonitorConfig
from shiftmon.config.settings import Config
from shiftmon.config.sources import BaselineConfig, LabelsConfig, Reading, SourceConfig

__all__ = [
    "BaselineConfig",
    "Config",
    "LabelsConfig",
    "MonitorConfig",
    "Reading",
    "SourceConfig",
    "load_config",
]
