from kfp import dsl

from components import component


@component
def mirror(store: str, settings: str, manifest: str, report: dsl.Output[dsl.Markdown]) -> None:
    """Bring MLflow up to date from the store, and report the run's outcome."""
    from pathlib import Path

    from vestige.kubeflow.pod import Pod

    Path(report.path).write_text(Pod(store, settings).finish("mirror", manifest), "utf-8")
