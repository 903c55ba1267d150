"""Arrivals on Kubeflow Pipelines: what a component does, and how runs are started."""
