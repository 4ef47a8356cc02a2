{{/* The operator's config.yaml, with the watch values and the release's Secret written in. */}}
{{- define "hearth.config" -}}
{{- $config := get (.Values.configs.files | default dict) "config.yaml" | default dict }}
{{- if kindIs "string" $config }}
{{- $config = fromYaml $config }}
{{- with $config.Error }}{{ fail (printf "config.yaml in configs.files is not YAML: %s" .) }}{{ end }}
{{- end }}
{{- with include "hearth.given" (dict "include" .Values.watch.namespaces "exclude" .Values.watch.exclude) | fromYaml }}
{{- $earlier := $config.watchNamespaces | default (get ($config.watch | default dict) "namespaces") | default dict }}
{{- $lists := merge . (kindIs "map" $earlier | ternary $earlier (dict "include" $earlier)) }}
{{- $config = omit $config "watchNamespaces" | deepCopy }}
{{- $_ := set $config "watch" (set ($config.watch | default dict) "namespaces" $lists) }}
{{- end }}
{{- if and .Values.secret.create .Values.secret.password }}
{{- $secret := dict "secret" (dict "name" (include "hearth.fullname" .)) }}
{{- $config = merge (deepCopy $config) (dict "clickhouse" (dict "access" $secret)) }}
{{- end }}
{{- if $config }}{{ toYaml $config }}{{ end }}
{{- end }}

{{/* The configuration folders that hold something, as {folders: [{name, path, files}]}, parents first. */}}
{{- define "hearth.folders" -}}
{{- $configs := .Values.configs }}
{{- $top := omit ($configs.files | default dict) "config.yaml" }}
{{- with include "hearth.config" . }}{{ $_ := set $top "config.yaml" (printf "%s\n" .) }}{{ end }}
{{- $folders := list }}
{{- range list
  (list "files" "" $top)
  (list "confd-files" "/chi/conf.d" $configs.confdFiles)
  (list "configd-files" "/chi/config.d" $configs.configdFiles)
  (list "templatesd-files" "/chi/templates.d" $configs.templatesdFiles)
  (list "usersd-files" "/chi/users.d" $configs.usersdFiles)
  (list "keeper-confd-files" "/chk/conf.d" $configs.keeperConfdFiles)
  (list "keeper-configd-files" "/chk/keeper_config.d" $configs.keeperConfigdFiles)
  (list "keeper-templatesd-files" "/chk/templates.d" $configs.keeperTemplatesdFiles)
  (list "keeper-usersd-files" "/chk/users.d" $configs.keeperUsersdFiles) }}
{{- $files := dict }}
{{- range $name, $content := index . 2 }}
{{- if $content }}{{ $_ := set $files $name (kindIs "string" $content | ternary $content (toYaml $content)) }}{{ end }}
{{- end }}
{{- if $files }}
{{- $folders = append $folders (dict "name" (index . 0) "path" (print "/etc/clickhouse-operator" (index . 1)) "files" $files) }}
{{- end }}
{{- end }}
{{- dict "folders" $folders | toYaml }}
{{- end }}

{{/* The namespaces that need a Role, joined by commas, from whichever value sets the scope. */}}
{{- define "hearth.namespacesWithRoles" -}}
{{- $config := include "hearth.config" . | fromYaml }}
{{- $names := $config.watchNamespaces | default (get ($config.watch | default dict) "namespaces") }}
{{- if kindIs "map" $names }}{{ $names = $names.include }}{{ end }}
{{- range $variable := list "WATCH_NAMESPACE" "WATCH_NAMESPACES" }}
{{- range $.Values.operator.env }}
{{- if and (eq .name $variable) .value }}{{ $names = regexSplit "[,:]" (nospace .value) -1 | compact }}{{ end }}
{{- end }}
{{- end }}
{{- range $names | default list }}
{{- if not (regexMatch "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" (toString .)) }}
{{- fail (printf "a Role cannot cover the pattern %q: list the namespaces by name, or grant a ClusterRole" (toString .)) }}
{{- end }}
{{- end }}
{{- $names | default (list (include "hearth.namespace" .)) | uniq | join "," }}
{{- end }}
