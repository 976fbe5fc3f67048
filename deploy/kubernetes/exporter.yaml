# Written by scripts/generate from the Helm chart.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/instance: hwperf-exporter
    app.kubernetes.io/name: hwperf-exporter
    app.kubernetes.io/version: 0.1.0
  name: hwperf-exporter
  namespace: hwperf
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "hwperf-exporter"
  namespace: "hwperf"
  labels:
    app.kubernetes.io/instance: hwperf-exporter
    app.kubernetes.io/name: hwperf-exporter
    app.kubernetes.io/version: 0.1.0
data:
  config.yml: |
    path.cgroupfs: /host/cgroup
    web.listen-address: :10977
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "hwperf-exporter"
  namespace: "hwperf"
  labels:
    app.kubernetes.io/instance: hwperf-exporter
    app.kubernetes.io/name: hwperf-exporter
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: hwperf-exporter
      app.kubernetes.io/name: hwperf-exporter
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: hwperf-exporter
        app.kubernetes.io/name: hwperf-exporter
      annotations:
        checksum/config: "fd08cfa13c895fdd5a0372d9d07fe5b0d9dd794b758e2b118a317a32817f6aa3"
    spec:
      serviceAccountName: "hwperf-exporter"
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      tolerations:
      - operator: Exists
      containers:
        - name: exporter
          image: "hwperf-exporter:0.1.0"
          imagePullPolicy: IfNotPresent
          args: [--config.file=/etc/hwperf-exporter/config.yml]
          env:
            # For commands that `kubectl exec` runs, such as doctor.
            - {name: HWPERF_CONFIG_FILE, value: /etc/hwperf-exporter/config.yml}
          ports:
            - {name: metrics, containerPort: 10977}
          livenessProbe:
            httpGet: {port: metrics, path: /-/healthy}
            periodSeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {port: metrics, path: /-/ready}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              cpu: 500m
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            # A container runtime gives added capabilities only to root.
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: [PERFMON, BPF]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: config, mountPath: /etc/hwperf-exporter, readOnly: true}
            - name: cgroups
              mountPath: /host/cgroup
              readOnly: true
            - name: pod-names
              mountPath: /var/log/containers
              readOnly: true
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: hwperf-exporter}
        - name: cgroups
          hostPath: {path: "/sys/fs/cgroup", type: Directory}
        - name: pod-names
          hostPath: {path: "/var/log/containers", type: Directory}
