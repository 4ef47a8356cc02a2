{{- $name := include "hearth.metricsName" . }}
{{- $ports := include "hearth.metricsPorts" . | fromYaml -}}
apiVersion: v1
kind: Service
{{ include "hearth.metadata" (dict "root" . "name" $name) }}
spec:
  selector: {{- include "hearth.selector" . | nindent 4 }}
  ports:
    {{- range $port, $number := $ports }}
    - name: {{ $port }}
      port: {{ int $number }}
      targetPort: {{ $port }}
    {{- end }}
{{- with .Values.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "hearth.metadata" (dict "root" $ "name" $name "labels" .additionalLabels) }}
spec:
  selector:
    matchLabels: {{- include "hearth.selector" $ | nindent 6 }}
  endpoints:
    {{- range $port, $settings := dict "ch-metrics" .clickhouseMetrics "op-metrics" .operatorMetrics }}
    {{- if hasKey $ports $port }}
    - port: {{ $port }}
      {{- include "hearth.given" $settings | trim | nindent 6 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "hearth.metadata" (dict "root" . "name" (include "hearth.fullname" .) "labels" .Values.prometheusRule.additionalLabels) }}
spec: {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- with .Values.dashboards }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "hearth.metadata" (dict "root" $ "name" (printf "%s-dashboards" (include "hearth.fullname" $)) "labels" .additionalLabels "annotations" .annotations) }}
data:
  hearth.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
