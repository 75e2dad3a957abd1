{{- if .Values.console.enabled }}
{{- $site := (include "driftwarden.config" . | fromJson).console | default dict }}
{{- $name := include "driftwarden.name" (list . "console") }}
{{- $pod := mergeOverwrite (deepCopy .Values.pods) (deepCopy .Values.console) }}
{{- $host := "$(POD_IP)" }}
{{- $probe := dict "httpGet" (dict "path" "/healthz" "port" "http") }}
{{- if not $site.oidc }}
  {{- if or $pod.ingress.enabled (ne $pod.service.type "ClusterIP") }}
    {{- fail "The console is not exposed without sign-in, since anybody who reached it could approve. Set console.url and console.oidc in config." }}
  {{- end }}
  {{- $host = "127.0.0.1" }}
  {{- $probe = dict "exec" (dict "command" (list "node" "-e" "fetch('http://127.0.0.1:7470/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))")) }}
  {{- $_ := set $pod "env" (merge $pod.env (dict "DRIFTWARDEN_ACTOR" "kubectl-port-forward")) }}
{{- end }}
{{- include "driftwarden.deployment" (dict
  "chart" .
  "name" $name
  "component" "console"
  "pod" $pod
  "args" (list "driftwarden" "console" "--json" (print "--host=" $host) "--port=7470")
  "port" 7470
  "probe" $probe
) }}
{{- if $site.oidc }}
{{- $url := required "console.oidc in config needs console.url." $site.url | trim | urlParse }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "driftwarden.labels" . | nindent 4 }}
  annotations: {{ toJson $pod.service.annotations }}
spec:
  type: {{ $pod.service.type }}
  selector:
    app.kubernetes.io/instance: {{ quote .Release.Name }}
    driftwarden/deployment: {{ quote $name }}
  ports:
    - { name: http, port: {{ int $pod.service.port }}, targetPort: http }
{{- if $pod.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "driftwarden.labels" . | nindent 4 }}
  annotations: {{ toJson $pod.ingress.annotations }}
spec:
  {{- with $pod.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ lower $url.hostname | quote }}]
      {{- with $pod.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ lower $url.hostname | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: { service: { name: {{ quote $name }}, port: { name: http } } }
{{- end }}
{{- end }}
{{- end }}
