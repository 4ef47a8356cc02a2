{{- if .Values.admissionPolicy.enabled }}
{{- $protect := "hearth-operator.github.io/protect" }}
{{- $name := printf "%s.%s.protect" (include "hearth.fullname" .) (include "hearth.namespace" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "hearth.metadata" (dict "root" . "name" $name "namespace" "") }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [clickhouse.altinity.com, clickhouse-keeper.altinity.com]
        apiVersions: ["*"]
        resources: [clickhouseinstallations, clickhousekeeperinstallations]
        operations: [DELETE]
  validations:
    - expression: >-
        !has(oldObject.metadata.annotations) || !('{{ $protect }}' in oldObject.metadata.annotations) ||
        oldObject.metadata.annotations['{{ $protect }}'].lowerAscii() != 'true'
      message: this installation is protected; to delete it, first remove the annotation {{ $protect }}
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "hearth.metadata" (dict "root" . "name" $name "namespace" "") }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
{{- end }}
