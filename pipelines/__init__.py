"""The KFP pipelines. `make pipelines` compiles them into the YAML files beside them."""
