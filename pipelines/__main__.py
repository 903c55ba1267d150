"""Compiles the pipelines."""

from pathlib import Path

from kfp import compiler

from pipelines.arrival import arrival
from pipelines.rebuild import rebuild


def compile_into(folder: Path) -> None:
    for name, pipeline in {"arrival": arrival, "rebuild": rebuild}.items():
        compiler.Compiler().compile(pipeline, str(folder / f"{name}.yaml"))


if __name__ == "__main__":
    compile_into(Path(__file__).parent)
