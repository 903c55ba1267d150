# Multi-user KFP runs pipelines in the namespace of a Kubeflow profile. Name yours here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: vestige
resources:
  - ../../base
