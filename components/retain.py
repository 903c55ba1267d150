from components import component


@component
def retain(store: str, settings: str, manifest: str) -> str:
    """Read the memory back, delete the raw data and write the receipt."""
    from vestige.kubeflow.pod import Pod

    return Pod(store, settings).run("retain", manifest)
