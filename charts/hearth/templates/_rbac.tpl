{{/* What the operator needs wherever it manages installations. */}}
{{- define "hearth.managingRules" -}}
{{- range $group, $resource := dict "clickhouse.altinity.com" "clickhouseinstallations" "clickhouse-keeper.altinity.com" "clickhousekeeperinstallations" }}
- apiGroups: [{{ $group }}]
  resources: [{{ $resource }}]
  verbs: [get, list, watch, patch]
- apiGroups: [{{ $group }}]
  resources: [{{ $resource }}/status]
  verbs: [patch, update]
- apiGroups: [{{ $group }}]
  resources: [{{ $resource }}/finalizers]
  verbs: [update]
{{- end }}
- apiGroups: [clickhouse.altinity.com]
  resources: [clickhouseinstallationtemplates]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [persistentvolumeclaims, pods, secrets, services]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [create, patch]
{{- end }}

{{/* What it needs in its own namespace only. */}}
{{- define "hearth.homeRules" }}
- apiGroups: [clickhouse.altinity.com]
  resources: [clickhouseoperatorconfigurations]
  verbs: [get, list, watch]
- apiGroups: [clickhouse.altinity.com]
  resources: [clickhouseoperatorconfigurations/status]
  verbs: [patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "hearth.fullname" . }}-state]
  verbs: [get, patch]
{{- end }}

{{/* What only a ClusterRole can give. */}}
{{- define "hearth.clusterRules" }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: {{- include "hearth.crdNames" . | nindent 4 }}
  verbs: [get]
{{- end }}

{{/* A role and its binding. Takes account and rules, and what hearth.metadata takes. */}}
{{- define "hearth.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "hearth.metadata" . }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "hearth.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    name: {{ quote .account }}
    namespace: {{ include "hearth.namespace" .root | quote }}
{{- end }}
