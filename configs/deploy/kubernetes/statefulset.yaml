apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: weir
  labels:
    app.kubernetes.io/name: weir
spec:
  serviceName: weir
  replicas: 3
  # Instances that start together share the restore. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  # Time for a restarted pod to catch up as a standby before the next one leaves.
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
  template:
    metadata:
      labels:
        app.kubernetes.io/name: weir
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8090"
    spec:
      # WEIR_SHUTDOWN_TIMEOUT for the handoff, and time for the last commit after it.
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      # A standby is of no use on the node that has failed.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weir
      containers:
        - name: weir
          image: weir
          args: [run, /etc/weir/topology/topology.yaml]
          env:
            - name: WEIR_BROKERS
              value: kafka:9092
            - name: WEIR_ADVERTISE
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: WEIR_HTTP_TOKEN_FILE
              value: /etc/weir/secret/token
            # weir sizes the group by its workers, one for each of GOMAXPROCS. Without a CPU limit, that is the node's core count.
            - name: GOMAXPROCS
              valueFrom:
                resourceFieldRef:
                  resource: limits.cpu
            - name: WEIR_MEMORY
              value: 512MiB
            - name: WEIR_SHUTDOWN_TIMEOUT
              value: 60s
            - name: WEIR_LOG_FORMAT
              value: json
          ports:
            - name: http
              containerPort: 8090
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          # Half as much again as WEIR_MEMORY, since the state's cached files count here too.
          resources:
            requests:
              cpu: "2"
              memory: 768Mi
            limits:
              cpu: "2"
              memory: 768Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state
              mountPath: /var/lib/weir
            - name: topology
              mountPath: /etc/weir/topology
              readOnly: true
            - name: secret
              mountPath: /etc/weir/secret
              readOnly: true
      volumes:
        - name: topology
          configMap:
            name: weir-topology
        - name: secret
          secret:
            secretName: weir-http
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
