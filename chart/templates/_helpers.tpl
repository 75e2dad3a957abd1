{{/* Any text as a YAML string. "<" is escaped because Helm deletes "<no value>" from what it renders. */}}
{{- define "driftwarden.text" -}}
{{ . | quote | replace "<" "\\x3c" }}
{{- end }}

{{/* Text for a variable or an argument, where the kubelet would expand $(NAME). */}}
{{- define "driftwarden.literal" -}}
{{ include "driftwarden.text" (replace "$" "$$" .) }}
{{- end }}

{{/* Takes the chart's context and a suffix. A name that has to be changed to fit gets a hash, so no two are alike. */}}
{{- define "driftwarden.name" -}}
{{- $whole := printf "%s-%s" (first .).Release.Name (last .) }}
{{- $fitting := regexReplaceAll "[^a-z0-9-]+" (lower $whole) "-" | trunc 63 | trimAll "-" }}
{{- if eq $fitting $whole }}{{ $whole }}
{{- else }}{{ trunc 54 $fitting | trimAll "-" }}-{{ sha256sum $whole | trunc 8 }}
{{- end }}
{{- end }}

{{- define "driftwarden.labels" -}}
app.kubernetes.io/name: driftwarden
app.kubernetes.io/instance: {{ quote .Release.Name }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ quote .Release.Service }}
{{- end }}

{{/* The configuration as JSON. The chart only reads it: the pods get the text, in which order and spelling matter. */}}
{{- define "driftwarden.config" -}}
{{- if contains "\x00" .Values.config }}
  {{- fail "config is not UTF-8. If the file is UTF-16, save it as UTF-8." }}
{{- end }}
{{- $config := fromYaml .Values.config }}
{{- with $config.Error }}{{ fail (printf "config is not valid YAML: %s" .) }}{{ end }}
{{- if not (kindIs "map" $config.environments) }}
  {{- fail "config has no environments. Give the text of your file with --set-file config=driftwarden.yaml." }}
{{- end }}
{{- toJson $config }}
{{- end }}

{{/* The task queues that the configuration uses, as a JSON list. */}}
{{- define "driftwarden.queues" -}}
{{- $config := include "driftwarden.config" . | fromJson }}
{{- $defaults := $config.defaults | default dict }}
{{- $written := list $config.taskQueue }}
{{- range $block := $config.environments }}
  {{- $block = $block | default dict }}
  {{- $written = append $written (ternary $block $defaults (hasKey $block "taskQueue")).taskQueue }}
  {{- range $settings := $block.settingsFor }}
    {{- $written = append $written ($settings | default dict).taskQueue }}
  {{- end }}
{{- end }}
{{- $queues := ternary list (list "driftwarden") (not (empty $config.taskQueue)) }}
{{- range $queue := $written }}
  {{- if kindIs "string" $queue }}
    {{- $queues = append $queues (trim $queue) }}
  {{- else if not (kindIs "invalid" $queue) }}
    {{- fail (printf "Helm reads a taskQueue in config as %v, which is not text. Put the name in quotes." $queue) }}
  {{- end }}
{{- end }}
{{- $queues | compact | uniq | toJson }}
{{- end }}

{{/* The folder of the store in a pod, or nothing if the store is in a cloud. */}}
{{- define "driftwarden.storeFolder" -}}
{{- $store := (include "driftwarden.config" . | fromJson).store | default ".driftwarden/store" | toString | trim }}
{{- if not (regexMatch "^[a-zA-Z][a-zA-Z0-9]+:/" $store) }}
  {{- if not .Values.storeClaim }}
    {{- fail "The store is a folder, so it would be lost with its pod. Set store in config to S3 or Azure Blob, or set storeClaim." }}
  {{- end }}
  {{- $store = regexReplaceAll "^~/" $store "/home/node/" }}
  {{- isAbs $store | ternary $store (printf "/config/%s" $store) | clean }}
{{- end }}
{{- end }}
