"""One model that keeps learning from sensor data after the data is deleted.

The Python interface is `vestige.api`.
"""

import os

__version__ = "0.1.0"

# These libraries report usage to their makers unless told not to.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
