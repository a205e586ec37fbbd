# Has KEDA keep the StatefulSet of kubernetes/ at the size that weir asks for. See docs/scaling.md.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: weir
spec:
  secretTargetRef:
    - parameter: token
      name: weir-http
      key: token
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: weir
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: weir
  # Two, so that state has a standby. Never zero: only a running instance can answer /v1/scale.
  minReplicaCount: 2
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          # weir has had its own cool-down. One pod at a time leaves the standbys there to take over.
          stabilizationWindowSeconds: 0
          policies:
            - {type: Pods, value: 1, periodSeconds: 90}
  triggers:
    - type: metrics-api
      # The number of replicas is the answer divided by targetValue.
      metricType: AverageValue
      metadata:
        # KEDA asks from its own namespace, so put weir's in the place of "default".
        url: http://weir.default.svc:8090/v1/scale
        valueLocation: desired_instances
        targetValue: "1"
        authMode: bearer
      authenticationRef:
        name: weir
    # With no pod running, the trigger above fails, and KEDA leaves a workload at zero until a trigger is active.
    # This one is active all day but for its last minute, and asks for no more than the minimum.
    - type: cron
      metadata:
        timezone: Etc/UTC
        start: 0 0 * * *
        end: 59 23 * * *
        desiredReplicas: "2"
