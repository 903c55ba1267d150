"""The MLflow mirror: runs, reports and the registered model."""
