# One image for the pipeline's steps, the command and the MLflow server. Build it with `make image`.
# Any base with Python 3.11 or later and its venv module will do.
ARG BASE_IMAGE=docker.io/library/python:3.11.13-slim-bookworm

FROM ${BASE_IMAGE} AS python
ENV PATH=/opt/vestige/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/vestige

# Only a change to this list, not any change to pyproject.toml, installs the dependencies again.
FROM python AS requirements
COPY pyproject.toml docker/requirements.py /source/
RUN python /source/requirements.py kubeflow serve < /source/pyproject.toml > /requirements.txt

FROM python AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
WORKDIR /opt/vestige/share
COPY constraints.txt scripts/install-cpu-torch.sh ./
COPY --from=requirements /requirements.txt ./
RUN sh install-cpu-torch.sh pip "$TORCH_INDEX" \
    && pip install --requirement requirements.txt --constraint constraints.txt \
    && useradd --uid 10001 --user-group --home-dir /tmp --no-create-home vestige

COPY --from=wheel /wheel/ ./
RUN pip install --no-deps --no-index ./*.whl && pip check

# Everything written at run time goes under /tmp, so the root file system can be read-only.
ENV HOME=/tmp PYTHONUNBUFFERED=1 MLFLOW_DISABLE_TELEMETRY=true GX_ANALYTICS_ENABLED=false
WORKDIR /tmp
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
CMD ["vestige", "--help"]
