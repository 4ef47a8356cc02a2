{{- if .Values.rbac.create }}
{{- $home := include "hearth.namespace" . }}
{{- $account := include "hearth.serviceAccountName" . }}
{{- $qualified := include "hearth.qualifiedName" . }}
{{- $managing := include "hearth.managingRules" . }}
{{- include "hearth.grant" (dict "root" . "account" $account "name" (include "hearth.fullname" .) "namespace" $home "rules" (include "hearth.homeRules" .)) }}
{{- if .Values.rbac.namespaceScoped }}
{{- range include "hearth.namespacesWithRoles" . | splitList "," }}
{{- include "hearth.grant" (dict "root" $ "account" $account "name" $qualified "namespace" . "rules" $managing) }}
{{- end }}
{{- else }}
{{- include "hearth.grant" (dict "root" . "account" $account "name" $qualified "namespace" "" "rules" $managing) }}
{{- end }}
{{- end }}
