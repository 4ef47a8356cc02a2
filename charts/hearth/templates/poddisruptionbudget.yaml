{{- if gt (int .Values.replicaCount) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "hearth.metadata" (dict "root" . "name" (include "hearth.fullname" .)) }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "hearth.selector" . | nindent 6 }}
{{- end }}
