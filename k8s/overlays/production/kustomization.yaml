# The multi-user overlay, with serving that survives the loss of a node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: vestige
resources:
  - ../multi-user
  - disruption.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: vestige-serve
      spec:
        replicas: 2
        template:
          spec:
            topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: vestige, app.kubernetes.io/component: serve}
