{{- /*
The CRDs belong to no release: several releases can share them, and uninstalling cannot delete them.
The right to change them lasts only while this Job runs.
*/}}
{{- define "hearth.crdRules" }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: {{- include "hearth.crdNames" . | nindent 4 }}
  verbs: [get, create, patch]
{{- end }}
{{- if .Values.crdHook.enabled }}
{{- $hook := .Values.crdHook }}
{{- $name := printf "%s-crds" (include "hearth.fullname" . | trunc 58 | trimSuffix "-") }}
{{- $first := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
apiVersion: v1
kind: ServiceAccount
{{ include "hearth.metadata" (dict "root" . "name" $name "annotations" $first) }}
{{- include "hearth.grant" (dict "root" . "account" $name "name" (print (include "hearth.qualifiedName" .) ":crds") "namespace" "" "annotations" $first "rules" (include "hearth.crdRules" .)) }}
---
apiVersion: batch/v1
kind: Job
{{ include "hearth.metadata" (dict "root" . "name" $name "annotations" (merge (dict "helm.sh/hook-weight" "1") $first)) }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- merge (dict "app.kubernetes.io/name" "hearth-crds") (include "hearth.labels" . | fromYaml) | toYaml | nindent 8 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ quote $name }}
      {{- $pod := dict "securityContext" .Values.podSecurityContext "imagePullSecrets" .Values.imagePullSecrets }}
      {{- range list "nodeSelector" "tolerations" "affinity" }}
      {{- $_ := set $pod . (get $hook . | default (get $.Values .)) }}
      {{- end }}
      {{- with include "hearth.given" $pod }}
      {{- trim . | nindent 6 }}
      {{- end }}
      containers:
        - name: crds
          image: {{ include "hearth.image" . | quote }}
          imagePullPolicy: {{ .Values.operator.image.pullPolicy }}
          command: [/hearth, crds, --apply]
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with include "hearth.given" (dict "resources" ($hook.resources | default .Values.operator.resources) "securityContext" .Values.operator.containerSecurityContext) }}
          {{- trim . | nindent 10 }}
          {{- end }}
{{- end }}
