apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "driftwarden.name" (list . "config") | quote }}
  labels:
    {{- include "driftwarden.labels" . | nindent 4 }}
data:
  driftwarden.yaml: {{ include "driftwarden.text" .Values.config }}
  {{- range $name, $text := .Values.files }}
  {{ quote $name }}: {{ include "driftwarden.text" $text }}
  {{- end }}
