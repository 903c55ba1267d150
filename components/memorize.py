from components import component


@component
def memorize(store: str, settings: str, manifest: str) -> str:
    """Fit the batch's memory, score it on held-out windows and audit its privacy."""
    from vestige.kubeflow.pod import Pod

    return Pod(store, settings).run("memorize", manifest)
