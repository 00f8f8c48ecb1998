"""Does the daemon lose anything, or grow?"""

import logging
import os

logging.getLogger("shiftmon").addHandler(logging.NullHandler())

# For the MLflow servers that the benchmarks start, too.
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
)
