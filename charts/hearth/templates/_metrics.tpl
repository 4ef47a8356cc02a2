{{- define "hearth.metricsName" -}}
{{ include "hearth.fullname" . | trunc 55 | trimSuffix "-" }}-metrics
{{- end }}

{{- define "hearth.metricsPorts" -}}
{{- if .Values.metrics.enabled }}
ch-metrics: 8888
{{- end }}
op-metrics: 9999
{{- end }}

{{- define "hearth.scrapeAnnotations" -}}
{{- if .Values.metrics.enabled }}
prometheus.io/scrape: "true"
prometheus.io/port: "8888"
{{- end }}
clickhouse-operator-metrics/scrape: "true"
clickhouse-operator-metrics/port: "9999"
{{- end }}
