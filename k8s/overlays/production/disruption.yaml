apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: vestige-serve
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: vestige, app.kubernetes.io/component: serve}
