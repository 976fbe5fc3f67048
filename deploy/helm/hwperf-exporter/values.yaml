nameOverride: ""  # Part of the DaemonSet's immutable selector: set it at the first install only.
fullnameOverride: ""
namespaceOverride: ""
commonLabels: {}  # On every object and pod.

image:
  repository: hwperf-exporter
  tag: ""  # The chart's appVersion if empty.
  digest: ""  # sha256:...
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The exporter's --config.file, such as {event: [default, topdown]}.
config: {}
port: 10977

# Nodes that need other values, with one DaemonSet for each group. A node belongs to the first group
# that selects it. The remaining nodes get the top-level values.
nodeGroups: []
#  - name: nvidia
#    nodeSelector: {nvidia.com/gpu.present: "true"}
#    nvidia: {enabled: true}

# Adds CAP_SYS_ADMIN. Debian, and Ubuntu kernels from before 2026, need it at their default
# kernel.perf_event_paranoid.
sysAdmin: false
# Adds CAP_SYS_RESOURCE. Needed on Linux 5.10, which charges BPF maps to the locked-memory limit.
sysResource: false
# Lets the exporter see and name the node's processes, which AMD and Intel GPUs need.
# config.process, config.sample, nvidia.enabled and mlu.enabled imply it.
hostPID: false
# Empty means RuntimeDefault. CRI-O up to 1.34 needs {type: Unconfined}.
seccompProfile: {}
seLinuxOptions: {}  # {type: spc_t} where SELinux is enforcing.
# Binds the privileged SCC to the chart's ServiceAccount, and defaults the two values above to
# Unconfined and spc_t. "auto" is on where the cluster has OpenShift's security API.
openShift: auto
serviceAccount:
  create: true
  name: ""  # If empty, the release's full name, or "default" with create: false.
  annotations: {}

nvidia:
  enabled: false
  runtimeClassName: nvidia  # Empty where NVIDIA's runtime is the default.
  mig: false  # Makes the container privileged, as the driver requires.
  kernelLog: false  # Makes the container privileged, to read Xid errors from /dev/kmsg too.
mlu:
  enabled: false  # Makes the container privileged: otherwise device access needs an allocation.
  library: /usr/lib/x86_64-linux-gnu/libcndev.so  # On the node.
# Mounts the directory of kubelet's pod-resources socket, which maps devices to pods.
podResources:
  enabled: auto  # "auto" is on with nvidia, mlu or hostPID.
kubeletRoot: /var/lib/kubelet  # kubelet's --root-dir.

web:
  tlsSecret: ""  # A Secret with tls.crt and tls.key.
  clientAuth: false  # Requires a client certificate signed by that Secret's ca.crt.
  basicAuthUsers: {}  # Name to bcrypt hash.

# Fills empty podMonitor.labels and prometheusRule.labels with those that the cluster's Prometheus
# selects. Whoever runs Helm must be allowed to list Prometheus resources in all namespaces.
discoverPrometheus: true
# "auto" is on where the cluster has the Prometheus Operator's resource.
podMonitor:
  enabled: auto
  labels: {}
  interval: 15s
  scrapeTimeout: ""  # Prometheus's default if empty.
  sampleLimit: 0  # 0 is no limit.
  tlsConfig: {}
  basicAuth: {}
  relabelings: []
  metricRelabelings: []
prometheusRule:
  enabled: auto
  labels: {}
  disabledAlerts: []  # Such as [HwperfNoisyNeighbour].
  alertLabels: {}  # Added to every alert, for routing.
  runbookUrl: docs/runbook.md  # Where your copy is served.
# ConfigMaps for Grafana's sidecar.
dashboards:
  enabled: true
  labels: {grafana_dashboard: "1"}
  annotations: {}

# Allows no outgoing traffic, and incoming only to the port.
networkPolicy:
  enabled: false
  from: []  # NetworkPolicy peers. Empty allows all sources.

# Enough for a node with 192 CPUs and eight GPUs.
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {cpu: 500m, memory: 256Mi}
updateStrategy:
  type: RollingUpdate
  rollingUpdate: {maxUnavailable: 10%}
# These three apply to every node group. Fargate and virtual-kubelet nodes are always excluded.
tolerations:
  - operator: Exists
nodeSelector: {kubernetes.io/os: linux}
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
extraEnv: []
# For additional host paths, such as tracefs for tracepoints.
extraVolumes: []
extraVolumeMounts: []
