{{- if and .Values.secret.create .Values.secret.password }}
apiVersion: v1
kind: Secret
{{ include "hearth.metadata" (dict "root" . "name" (include "hearth.fullname" .)) }}
data:
  username: {{ .Values.secret.username | b64enc | quote }}
  password: {{ .Values.secret.password | b64enc | quote }}
{{- end }}
