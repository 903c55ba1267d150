# Copy this to k8s/secrets.yaml, which git ignores, and fill it in. No overlay includes it, so
# applying an overlay never overwrites your secrets.
apiVersion: v1
kind: Secret
metadata:
  name: vestige-s3
stringData:
  AWS_ACCESS_KEY_ID: ""
  AWS_SECRET_ACCESS_KEY: ""
---
apiVersion: v1
kind: Secret
metadata:
  name: vestige-serve
stringData:
  # For example, the output of `openssl rand -hex 32`.
  VESTIGE_TOKEN: ""
