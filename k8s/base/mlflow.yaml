# Artifacts lie on the volume and not on S3, where MLflow's plain delete would leave old versions.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vestige-mlflow
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vestige-mlflow
spec:
  # SQLite on one volume: never two pods at once.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: vestige
      app.kubernetes.io/component: mlflow
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: vestige
      enableServiceLinks: false
      containers:
        - name: server
          image: vestige
          command:
            - mlflow
            - server
            - --host=0.0.0.0
            - --port=5000
            - --workers=1
            - --backend-store-uri=sqlite:////data/mlflow.db
            - --artifacts-destination=/data/artifacts
          env:
            # MLflow answers 403 to any other Host header.
            - name: MLFLOW_SERVER_ALLOWED_HOSTS
              value: vestige-mlflow:5000,vestige-mlflow.*.svc.cluster.local:5000,localhost:*,127.0.0.1:*
            - {name: MLFLOW_SERVER_ENABLE_JOB_EXECUTION, value: "false"}
          ports:
            - {name: http, containerPort: 5000}
          startupProbe:
            httpGet: &health {path: /health, port: http}
            failureThreshold: 30
          readinessProbe:
            httpGet: *health
            timeoutSeconds: 5
          livenessProbe:
            httpGet: *health
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
        # MLflow's REST API only marks what `vestige forget` deletes. This removes it for good.
        # It sleeps first, so that the server alone creates the database. It outlives a failure,
        # because a container that exits would take the server out of its Service.
        - name: gc
          image: vestige
          command:
            - sh
            - -c
            - |
              trap exit TERM
              while sleep "$GC_SECONDS" & wait $!; do
                mlflow gc --backend-store-uri=sqlite:////data/mlflow.db \
                  --tracking-uri=http://127.0.0.1:5000 || echo "mlflow gc failed" >&2
              done
          env:
            - {name: GC_SECONDS, value: "300"}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts: *mounts
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: vestige-mlflow}
        - name: tmp
          emptyDir: {medium: Memory}
---
apiVersion: v1
kind: Service
metadata:
  name: vestige-mlflow
spec:
  selector:
    app.kubernetes.io/name: vestige
    app.kubernetes.io/component: mlflow
  ports:
    - {name: http, port: 5000, targetPort: http}
