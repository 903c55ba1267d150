from components import component


@component
def solve(store: str, settings: str, manifest: str) -> str:
    """Train the model on the samples."""
    from vestige.kubeflow.pod import Pod

    return Pod(store, settings).run("solve", manifest)
