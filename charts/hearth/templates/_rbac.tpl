{{/* What the operator needs wherever it manages installations. */}}
{{- define "hearth.managingRules" -}}
{{- range $group, $resource := dict "clickhouse.altinity.com" "clickhouseinstallations" "clickhouse-keeper.altinity.com" "clickhousekeeperinstallations" }}
- apiGroups: [{{ $group }}]
  resources: [{{ $resource }}]
  verbs: [list, watch, patch]
- apiGroups: [{{ $group }}]
  resources: [{{ $resource }}/status]
  verbs: [patch]
{{- /* Never requested, but asked of whoever sets blockOwnerDeletion where that is enforced, as on OpenShift. */}}
- apiGroups: [{{ $group }}]
  resources: [{{ $resource }}/finalizers]
  verbs: [update]
{{- end }}
- apiGroups: [clickhouse.altinity.com]
  resources: [clickhouseinstallationtemplates]
  verbs: [list, watch]
- apiGroups: [hearth-operator.github.io]
  resources: [clickhousebackups]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [hearth-operator.github.io]
  resources: [clickhousebackupschedules, clickhouserestores]
  verbs: [get, list, watch, patch]
- apiGroups: [hearth-operator.github.io]
  resources: [clickhousebackups/status, clickhousebackupschedules/status, clickhouserestores/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [persistentvolumeclaims, pods, secrets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch, patch, delete]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{/* What it needs in its own namespace, whether or not it manages installations there. */}}
{{- define "hearth.homeRules" }}
- apiGroups: [clickhouse.altinity.com]
  resources: [clickhouseinstallationtemplates, clickhouseoperatorconfigurations]
  verbs: [list, watch]
- apiGroups: [clickhouse.altinity.com]
  resources: [clickhouseoperatorconfigurations/status]
  verbs: [patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps, events, secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps, secrets]
  resourceNames: [{{ include "hearth.fullname" . }}-state]
  verbs: [get, patch]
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
