{{- $name := include "hearth.fullname" . }}
{{- $operator := .Values.operator }}
{{- $folders := (include "hearth.folders" . | fromYaml).folders }}
{{- /* With Roles only, the default scope of kube-system (every namespace) must not apply. */}}
{{- $pinScope := .Values.rbac.namespaceScoped }}
{{- range $operator.env }}{{ if eq .name "WATCH_NAMESPACES" }}{{ $pinScope = false }}{{ end }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "hearth.metadata" (dict "root" . "name" $name) }}
spec:
  replicas: {{ int .Values.replicaCount }}
  strategy: {{- toYaml .Values.deployment.strategy | nindent 4 }}
  selector:
    matchLabels: {{- include "hearth.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "hearth.selector" . | fromYaml) (.Values.podLabels | default dict) (include "hearth.labels" . | fromYaml) | toYaml | nindent 8 }}
      annotations: {{- merge dict (.Values.podAnnotations | default dict) (.Values.commonAnnotations | default dict) (include "hearth.scrapeAnnotations" . | fromYaml) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "hearth.serviceAccountName" . | quote }}
      {{- with include "hearth.given" (merge (pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints") (dict "securityContext" .Values.podSecurityContext "priorityClassName" $operator.priorityClassName)) }}
      {{- trim . | nindent 6 }}
      {{- end }}
      {{- if and (gt (int .Values.replicaCount) 1) (not .Values.affinity) }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "hearth.selector" . | nindent 20 }}
      {{- end }}
      containers:
        - name: hearth
          image: {{ include "hearth.image" . | quote }}
          imagePullPolicy: {{ $operator.image.pullPolicy }}
          command: [/hearth]
          args: {{ concat (list "run") (.Values.metrics.enabled | ternary list (list "--clickhouse-metrics-endpoint=0")) ($operator.args | default list) | toJson }}
          env:
            {{- range $variable, $field := dict "NAMESPACE" "metadata.namespace" "NAME" "metadata.name" "IP" "status.podIP" }}
            - name: OPERATOR_POD_{{ $variable }}
              valueFrom:
                fieldRef:
                  fieldPath: {{ $field }}
            {{- end }}
            - name: OPERATOR_DEPLOYMENT_NAME
              value: {{ quote $name }}
            {{- if $pinScope }}
            - name: WATCH_NAMESPACES
              value: {{ include "hearth.namespacesWithRoles" . | quote }}
            {{- end }}
            {{- with $operator.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: health
              containerPort: 8081
            {{- range $port, $number := include "hearth.metricsPorts" . | fromYaml }}
            - name: {{ $port }}
              containerPort: {{ int $number }}
            {{- end }}
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 10
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with include "hearth.given" (dict "resources" $operator.resources "securityContext" $operator.containerSecurityContext) }}
          {{- trim . | nindent 10 }}
          {{- end }}
      {{- if $folders }}
          volumeMounts:
            {{- range $folders }}
            - name: {{ .name }}
              mountPath: {{ .path }}
              readOnly: true
            {{- end }}
      volumes:
        {{- range $folders }}
        - name: {{ .name }}
          configMap:
            name: {{ $name }}-{{ .name }}
        {{- end }}
      {{- end }}
