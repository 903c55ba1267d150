# Standalone KFP runs every pipeline in its own namespace, so Vestige goes there too.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubeflow
resources:
  - ../../base
