# The "restricted" Pod Security Standard, for every pod. See `replacements` in kustomization.yaml.
apiVersion: v1
kind: PodTemplate
metadata:
  name: restricted
  annotations:
    config.kubernetes.io/local-config: "true"
template:
  spec:
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: any
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
