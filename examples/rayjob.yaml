# One study on Kubernetes, for KubeRay 1.5.1 or later: kubectl apply -f examples/rayjob.yaml
# The volume claim phyloglot-data must allow ReadWriteMany. It holds the study, and a checkout in phyloglot/.
# GPU nodes need NVIDIA's driver 580 or later. This file has never been launched.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: phyloglot
spec:
  entrypoint: phyloglot run /data/study.yaml -o /data/results
  runtimeEnvYAML: |
    py_executable: uv run --frozen --no-dev --project /data/phyloglot python
    env_vars: {UV_PROJECT_ENVIRONMENT: /tmp/phyloglot}  # on each pod's own disk
  backoffLimit: 2  # another try carries on from what is finished
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2}  # the first does not say when a request can never be met
    headGroupSpec:
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: head
              image: rayproject/ray:2.61.0-py314-cpu
              resources: {limits: {cpu: "4", memory: 16Gi}}
              # A pod's first worker installs the libraries, which may take longer than the minute that Ray allows.
              env: &patience [{name: RAY_worker_register_timeout_seconds, value: "1800"}]
              volumeMounts: &mounts [{name: data, mountPath: /data}]
          volumes: &volumes [{name: data, persistentVolumeClaim: {claimName: phyloglot-data}}]
    workerGroupSpecs:
      - groupName: cpu
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: worker
                image: rayproject/ray:2.61.0-py314-cpu
                resources: {limits: {cpu: "8", memory: 24Gi}}
                env: *patience
                volumeMounts: *mounts
            volumes: *volumes
      - groupName: gpu
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: worker
                image: rayproject/ray:2.61.0-py314-cu130
                resources: {limits: {cpu: "8", memory: 48Gi, nvidia.com/gpu: "1"}}
                env: *patience
                volumeMounts: *mounts
            volumes: *volumes
