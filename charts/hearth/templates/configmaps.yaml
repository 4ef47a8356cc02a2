{{- range (include "hearth.folders" . | fromYaml).folders }}
---
apiVersion: v1
kind: ConfigMap
{{ include "hearth.metadata" (dict "root" $ "name" (printf "%s-%s" (include "hearth.fullname" $) .name)) }}
data: {{- toYaml .files | nindent 2 }}
{{ end }}
