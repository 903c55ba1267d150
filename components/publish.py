from components import component


@component
def publish(store: str, settings: str, manifest: str) -> str:
    """Pass the gate, and commit the memory with the new version."""
    from vestige.kubeflow.pod import Pod

    return Pod(store, settings).run("publish", manifest)
