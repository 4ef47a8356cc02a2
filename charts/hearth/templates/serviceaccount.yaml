{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "hearth.metadata" (dict "root" . "name" (include "hearth.serviceAccountName" .) "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
