from components import component


@component
def validate(store: str, settings: str, batch: str) -> str:
    """Check a batch in the inbox against what the memories know."""
    from vestige.kubeflow.pod import Pod

    return Pod(store, settings).start("validate", batch)
