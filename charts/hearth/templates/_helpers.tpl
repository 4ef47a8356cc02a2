{{- define "hearth.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "hearth.fullname" -}}
{{- $name := include "hearth.name" . }}
{{- $derived := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $derived | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "hearth.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{/* For objects outside the release's namespace, where another release may have the same name. */}}
{{- define "hearth.qualifiedName" -}}
{{ include "hearth.fullname" . }}:{{ include "hearth.namespace" . }}
{{- end }}

{{- define "hearth.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "hearth.fullname" .) "default") }}
{{- end }}

{{- define "hearth.selector" -}}
app.kubernetes.io/name: {{ include "hearth.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hearth.labels" -}}
{{- $labels := include "hearth.selector" . | fromYaml }}
{{- $_ := set $labels "app.kubernetes.io/managed-by" .Release.Service }}
{{- merge $labels (.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{/* Takes root and name, and optionally labels, annotations and a namespace, which is "" for a cluster-wide object. */}}
{{- define "hearth.metadata" -}}
metadata:
  name: {{ .name | quote }}
  {{- with hasKey . "namespace" | ternary .namespace (include "hearth.namespace" .root) }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- merge dict (.labels | default dict) (include "hearth.labels" .root | fromYaml) | toYaml | nindent 4 }}
  {{- with merge dict (.annotations | default dict) (.root.Values.commonAnnotations | default dict) }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The entries of a map that are not empty, each on a new line. */}}
{{- define "hearth.given" -}}
{{- range $key, $value := . }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "hearth.image" -}}
{{- $image := .Values.operator.image }}
{{- if contains "altinity/clickhouse-operator" $image.repository }}
{{- fail "operator.image.repository names Altinity's operator: remove it and operator.image.tag, or name Hearth's image" }}
{{- end }}
{{- list $image.registry $image.repository | compact | join "/" }}
{{- if not (regexMatch "[:@][^/]*$" $image.repository) }}:
{{- kindIs "string" $image.tag | ternary $image.tag (int64 $image.tag) | default .Chart.AppVersion }}
{{- end }}
{{- end }}

{{- define "hearth.crdNames" -}}
- clickhouseinstallations.clickhouse.altinity.com
- clickhouseinstallationtemplates.clickhouse.altinity.com
- clickhouseoperatorconfigurations.clickhouse.altinity.com
- clickhousekeeperinstallations.clickhouse-keeper.altinity.com
- clickhousebackups.hearth-operator.github.io
- clickhousebackupschedules.hearth-operator.github.io
- clickhouserestores.hearth-operator.github.io
{{- end }}
