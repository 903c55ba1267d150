from kfp import dsl

from components import component


@component
def evaluate(store: str, settings: str, manifest: str, scores: dsl.Output[dsl.Metrics]) -> str:
    """Estimate the model's score on every task so far. Only their mean leaves the store."""
    from vestige.kubeflow.pod import Pod

    pod = Pod(store, settings)
    manifest = pod.run("evaluate", manifest)
    scores.metadata.update(pod.metrics(manifest))
    return manifest
