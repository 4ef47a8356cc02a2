# Keys that Altinity's chart also has mean the same here.

# More than one gives a standby: the replicas elect a leader.
replicaCount: 1

watch:
  # Names, or patterns that match a whole name (".*" is every namespace). Empty leaves the scope to the
  # operator configuration, whose default is every namespace from kube-system and its own from elsewhere.
  namespaces: []
  exclude: []

operator:
  image:
    registry: ""
    # A repository that ends in a tag or a digest is used as it is.
    repository: ghcr.io/hearth-operator/hearth
    # Empty means the chart's appVersion.
    tag: ""
    pullPolicy: IfNotPresent
  # Added after "run".
  args: []
  env: []
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
  priorityClassName: ""
  containerSecurityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities:
      drop: [ALL]

rbac:
  create: true
  # Grants Roles in the watched namespaces and the operator's own, and nothing cluster-wide.
  namespaceScoped: false

# Refuses to delete an installation that has the annotation hearth-operator.github.io/protect: "true",
# in any namespace. Needs Kubernetes 1.30, and the right to create cluster-wide objects.
admissionPolicy:
  enabled: false

serviceAccount:
  create: true
  name: ""
  annotations: {}

# Hearth has a user of its own with a generated password. Set a password here only to keep
# Altinity's operator user for tools that log in with it.
secret:
  create: true
  username: clickhouse_operator
  password: ""

# Helm creates CRDs but never upgrades them, so a Job does that before each install and upgrade.
# It runs the operator's image, and is scheduled like the operator unless told otherwise.
crdHook:
  enabled: true
  resources: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The metrics of ClickHouse and Keeper servers, on port 8888. The operator's own are always on 9999.
metrics:
  enabled: true

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  additionalLabels: {}
  clickhouseMetrics:
    interval: 30s
    scrapeTimeout: ""
    relabelings: []
    metricRelabelings: []
  operatorMetrics:
    interval: 30s
    scrapeTimeout: ""
    relabelings: []
    metricRelabelings: []
prometheusRule:
  enabled: false
  additionalLabels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  additionalLabels:
    grafana_dashboard: "1"
  annotations:
    grafana_folder: clickhouse-operator

# File names and their contents, by folder under /etc/clickhouse-operator.
configs:
  files: {} # the folder itself; config.yaml goes here, as a map or as text
  confdFiles: {} # chi/conf.d
  configdFiles: {} # chi/config.d
  templatesdFiles: {} # chi/templates.d
  usersdFiles: {} # chi/users.d
  keeperConfdFiles: {} # chk/conf.d
  keeperConfigdFiles: {} # chk/keeper_config.d
  keeperTemplatesdFiles: {} # chk/templates.d
  keeperUsersdFiles: {} # chk/users.d

deployment:
  strategy:
    type: RollingUpdate

# The image runs as user 65532. No runAsUser is set, so that OpenShift can choose one.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault

nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""
commonLabels: {}
commonAnnotations: {}
podLabels: {}
podAnnotations: {}
imagePullSecrets: []
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []

# Further objects for the release, as maps or as text. Each is rendered as a template.
additionalResources: []
