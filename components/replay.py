from components import component


@component
def replay(store: str, settings: str, manifest: str) -> str:
    """Draw samples from every memory, each labelled by its own labeller."""
    from vestige.kubeflow.pod import Pod

    return Pod(store, settings).run("replay", manifest)
