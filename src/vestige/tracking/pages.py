"""Addresses in MLflow's own pages, relative to its server."""

from vestige.tracking.artifacts import REPORT

# Without it, the pages open on the menu for language models, which lists no registry.
MENU = "?workflowType=machine_learning"


def runs_page(experiment: str) -> str:
    return f"#/experiments/{experiment}/runs{MENU}"


def report_page(experiment: str, run: str) -> str:
    return f"#/experiments/{experiment}/runs/{run}/artifacts/{REPORT}{MENU}"
