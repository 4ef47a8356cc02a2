# The values that users of Altinity's chart commonly set.
fullnameOverride: operator
namespaceOverride: ops
commonLabels: {team: data}
commonAnnotations: {owner: data}
podLabels: {tier: control}
podAnnotations: {prometheus.io/scrape: "true"}
imagePullSecrets: [{name: pull}]
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {}}
topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
podSecurityContext: {fsGroup: 1000}
deployment: {strategy: {type: Recreate}}
operator:
  image: {registry: "registry.test:5000", repository: hearth, tag: "1.2", pullPolicy: Always}
  env: [{name: TZ, value: UTC}]
  resources: {limits: {memory: 1Gi}}
  priorityClassName: high
metrics: {enabled: true}
serviceMonitor:
  enabled: true
  additionalLabels: {release: prometheus}
  clickhouseMetrics: {interval: 1m, scrapeTimeout: 20s, metricRelabelings: [{action: labeldrop, regex: team}]}
dashboards: {enabled: true, additionalLabels: {grafana_dashboard: ""}}
secret: {create: true, username: admin, password: 'p"w'}
rbac: {create: true, namespaceScoped: true}
serviceAccount: {name: robot, annotations: {role: arn}}
crdHook: {enabled: true, nodeSelector: {pool: jobs}}
configs:
  files:
    config.yaml:
      watch: {namespaces: [a, b]}
  configdFiles:
    10-log.xml: |
      <clickhouse>
      ---
      </clickhouse>
  keeperConfigdFiles: {01.xml: <clickhouse/>}
additionalResources:
  - "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}-text'}}"
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: map}}
