{{- $queues := include "driftwarden.queues" . | fromJsonArray }}
{{- range $queue, $_ := .Values.queues }}
  {{- if not (has $queue $queues) }}
    {{- fail (printf "queues has %q, but the task queues in config are %s." $queue (join ", " $queues)) }}
  {{- end }}
{{- end }}
{{- range $queue := $queues }}
{{- $own := get $.Values.queues $queue | default dict }}
{{- include "driftwarden.deployment" (dict
  "chart" $
  "name" (include "driftwarden.name" (list $ (print "worker-" $queue)))
  "component" "worker"
  "pod" (mergeOverwrite (deepCopy $.Values.pods) (deepCopy $.Values.worker) (deepCopy $own))
  "args" (list "driftwarden" "worker" "--json" "--host=$(POD_IP)" "--port=9100" (print "--queue=" (replace "$" "$$" $queue)))
  "port" 9100
  "probe" (dict "httpGet" (dict "path" "/healthz" "port" "http"))
) }}
{{- end }}
