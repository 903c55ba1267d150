# These select only Vestige's own pods, because the namespace is shared with Kubeflow's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vestige-deny
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: vestige}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vestige-commands
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: vestige}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [dispatch, serve, sweep]}
  policyTypes: [Egress]
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # S3: AWS, SeaweedFS and MinIO. Add a `to` once you know your server's address.
    - ports: [{port: 443}, {port: 8333}, {port: 9000}]
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: vestige, app.kubernetes.io/component: mlflow}
      ports: [{port: 5000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vestige-dispatch
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: vestige, app.kubernetes.io/component: dispatch}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kubeflow}
          podSelector:
            matchLabels: {app: ml-pipeline}
      ports: [{port: 8888}]
---
# MLflow has no login of its own, so this is all that guards it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vestige-mlflow
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: vestige, app.kubernetes.io/component: mlflow}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: vestige}
        - podSelector:
            matchLabels: {pipelines.kubeflow.org/v2_component: "true"}
      ports: [{port: 5000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vestige-serve
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: vestige, app.kubernetes.io/component: serve}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {vestige-client: "true"}
      ports: [{port: 8080}]
