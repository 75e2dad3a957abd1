{{/* The variables that the chart sets, as a JSON map. It takes what driftwarden.deployment takes. */}}
{{- define "driftwarden.variables" -}}
{{- $values := .chart.Values }}
{{- $env := dict "HOME" "/home/node" "TEMPORAL_ADDRESS" $values.temporal.address "TEMPORAL_NAMESPACE" $values.temporal.namespace }}
{{- with $values.temporal.tls }}
  {{- if or .enabled .serverName .caSecret .clientSecret }}{{ $_ := set $env "TEMPORAL_TLS" "true" }}{{ end }}
  {{- with .serverName }}{{ $_ := set $env "TEMPORAL_TLS_SERVER_NAME" . }}{{ end }}
  {{- if .caSecret }}{{ $_ := set $env "TEMPORAL_TLS_SERVER_CA_CERT_PATH" "/var/run/secrets/temporal-ca/ca.crt" }}{{ end }}
  {{- if .clientSecret }}
    {{- $_ := set $env "TEMPORAL_TLS_CLIENT_CERT_PATH" "/var/run/secrets/temporal-client/tls.crt" }}
    {{- $_ := set $env "TEMPORAL_TLS_CLIENT_KEY_PATH" "/var/run/secrets/temporal-client/tls.key" }}
  {{- end }}
{{- end }}
{{- $direct := concat (list "localhost" "127.0.0.1" "::1" ".svc" ".cluster.local") $values.proxy.noProxy | uniq | join "," }}
{{- range $name, $value := dict "HTTPS_PROXY" $values.proxy.https "HTTP_PROXY" $values.proxy.http "NO_PROXY" $direct }}
  {{- with $value }}{{ $_ := set $env $name . }}{{ end }}
{{- end }}
{{- if $values.extraCa.configMap }}
  {{- range list "SSL_CERT_FILE" "GIT_SSL_CAINFO" "NODE_EXTRA_CA_CERTS" }}{{ $_ := set $env . "/var/run/trust/bundle.pem" }}{{ end }}
{{- end }}
{{- with .pod.identity.aws }}{{ if .roleArn }}
  {{- $_ := set $env "AWS_ROLE_ARN" .roleArn }}
  {{- $_ := set $env "AWS_WEB_IDENTITY_TOKEN_FILE" (print "/var/run/secrets/oidc/" .token) }}
{{- end }}{{ end }}
{{- with .pod.identity.azure }}{{ if .clientId }}
  {{- $_ := set $env "ARM_USE_OIDC" "true" }}
  {{- $_ := set $env "ARM_CLIENT_ID" .clientId }}
  {{- $_ := set $env "ARM_TENANT_ID" (required "identity.azure.clientId needs tenantId." .tenantId) }}
  {{- $_ := set $env "ARM_OIDC_TOKEN_FILE_PATH" (print "/var/run/secrets/oidc/" .token) }}
{{- end }}{{ end }}
{{- toJson $env }}
{{- end }}

{{/* A container's env. The user's variables take the place of the chart's. */}}
{{- define "driftwarden.env" -}}
{{- $env := include "driftwarden.variables" . | fromJson }}
{{- with .chart.Values.temporal.apiKey }}{{ $_ := set $env "TEMPORAL_API_KEY" . }}{{ end }}
{{- range $given := list .pod.env .pod.secretEnv }}
  {{- range $name, $value := $given }}{{ $_ := set $env $name $value }}{{ end }}
{{- end }}
{{- /* Some programs read only the lower-case names. */}}
{{- range $name := list "HTTPS_PROXY" "HTTP_PROXY" "NO_PROXY" }}
  {{- if and (hasKey $env $name) (not (hasKey $env (lower $name))) }}{{ $_ := set $env (lower $name) (get $env $name) }}{{ end }}
{{- end -}}
- name: POD_IP
  valueFrom: { fieldRef: { fieldPath: status.podIP } }
{{- range $name, $value := $env }}
- name: {{ quote $name }}
  {{- if kindIs "map" $value }}
  valueFrom: { secretKeyRef: {{ toJson (dict "name" $value.secret "key" $value.key) }} }
  {{- else }}
  value: {{ include "driftwarden.literal" $value }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The chart's volumes, as a JSON list of { name, source, path, isWritable }. */}}
{{- define "driftwarden.volumes" -}}
{{- $values := .chart.Values }}
{{- $work := dict "emptyDir" (dict "sizeLimit" .pod.workVolume.size) }}
{{- with .pod.workVolume }}{{ if .storageClass }}
  {{- $claim := dict "accessModes" (list "ReadWriteOnce") "storageClassName" .storageClass "resources" (dict "requests" (dict "storage" .size)) }}
  {{- $work = dict "ephemeral" (dict "volumeClaimTemplate" (dict "spec" $claim)) }}
{{- end }}{{ end }}
{{- $empty := dict "emptyDir" dict }}
{{- $volumes := list
  (dict "name" "config" "path" "/config" "source" (dict "configMap" (dict "name" (include "driftwarden.name" (list .chart "config")))))
  (dict "name" "work" "path" "/config/.driftwarden" "source" $work "isWritable" true)
  (dict "name" "home" "path" "/home/node" "source" $empty "isWritable" true)
  (dict "name" "tmp" "path" "/tmp" "source" $empty "isWritable" true)
}}
{{- with include "driftwarden.storeFolder" .chart }}
  {{- $claim := dict "persistentVolumeClaim" (dict "claimName" $values.storeClaim) }}
  {{- $volumes = append $volumes (dict "name" "store" "path" . "source" $claim "isWritable" true) }}
{{- end }}
{{- if $values.extraCa.configMap }}
  {{- $volumes = append $volumes (dict "name" "trust" "path" "/var/run/trust" "source" $empty) }}
{{- end }}

{{- $own := list }}
{{- with .pod.identity.aws }}{{ if .roleArn }}{{ $own = append $own .token }}{{ end }}{{ end }}
{{- with .pod.identity.azure }}{{ if .clientId }}{{ $own = append $own .token }}{{ end }}{{ end }}
{{- range $own }}{{ if not (get $.pod.tokens .) }}
  {{- fail (printf "An identity names the token %q, which is not in tokens." .) }}
{{- end }}{{ end }}
{{- $tokens := list }}
{{- range $name, $token := .pod.tokens }}{{ if and $token (or (eq $.component "worker") (has $name $own)) }}
  {{- $projected := dict "path" $name "audience" $token.audience "expirationSeconds" ($token.expirationSeconds | default 3600) }}
  {{- $tokens = append $tokens (dict "serviceAccountToken" $projected) }}
{{- end }}{{ end }}
{{- with $tokens }}
  {{- $volumes = append $volumes (dict "name" "tokens" "path" "/var/run/secrets/oidc" "source" (dict "projected" (dict "sources" .))) }}
{{- end }}

{{- $secrets := dict "temporal-ca" $values.temporal.tls.caSecret "temporal-client" $values.temporal.tls.clientSecret }}
{{- range $folder, $secret := .pod.secretFiles }}{{ $_ := set $secrets (print "files/" $folder) $secret }}{{ end }}
{{- range $folder, $secret := $secrets }}{{ if $secret }}
  {{- $source := dict "secret" (dict "secretName" $secret "defaultMode" 0440) }}
  {{- $volumes = append $volumes (dict "name" (replace "/" "-" $folder) "path" (print "/var/run/secrets/" $folder) "source" $source) }}
{{- end }}{{ end }}
{{- toJson $volumes }}
{{- end }}

{{/*
A Deployment and its service account. It takes a map of:
  chart      the chart's context
  name       the name of both
  component  worker or console
  pod        the merged settings
  args       the command, already escaped for the kubelet
  port       the port that serves /healthz
  probe      how to ask it
*/}}
{{- define "driftwarden.deployment" -}}
{{- $values := .chart.Values }}
{{- $pod := .pod }}
{{- $repository := required "Set image.repository. Build the Dockerfile, and push it to your own registry." $values.image.repository }}
{{- $_ := required "Set temporal.address, as HOST:PORT." $values.temporal.address }}
{{- $image := printf "%s:%s" $repository ($values.image.tag | default .chart.Chart.AppVersion) }}
{{- with $values.image.digest }}{{ $image = printf "%s@%s" $repository . }}{{ end }}
{{- $selector := dict "app.kubernetes.io/instance" .chart.Release.Name "app.kubernetes.io/component" .component "driftwarden/deployment" .name }}
{{- $labels := merge (dict) $selector (include "driftwarden.labels" .chart | fromYaml) }}
{{- $volumes := include "driftwarden.volumes" . | fromJsonArray }}
{{- if not $pod.serviceAccount.name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote .name }}
  labels: {{ toJson $labels }}
  annotations: {{ toJson $pod.serviceAccount.annotations }}
automountServiceAccountToken: false
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote .name }}
  labels: {{ toJson $labels }}
spec:
  replicas: {{ int $pod.replicas }}
  {{- if eq .component "worker" }}
  # An old worker may not understand a new one's histories, so the two never serve a queue together.
  strategy: { type: Recreate }
  progressDeadlineSeconds: {{ add $pod.terminationGracePeriodSeconds 900 }}
  {{- end }}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson (merge (dict) $labels $pod.labels) }}
      {{- $checksum := dict "checksum/config" (list $values.config $values.files | toJson | sha256sum) }}
      annotations: {{ toJson (merge $checksum $pod.annotations) }}
    spec:
      serviceAccountName: {{ $pod.serviceAccount.name | default .name | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ int $pod.terminationGracePeriodSeconds }}
      securityContext: {{ toJson $pod.podSecurityContext }}
      {{- range $key := list "nodeSelector" "affinity" "tolerations" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $pod $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- if $values.extraCa.configMap }}
      initContainers:
        # SSL_CERT_FILE and GIT_SSL_CAINFO replace the public authorities, so the bundle has to hold those too.
        - name: trust
          image: {{ quote $image }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args: [sh, -c, cat /etc/ssl/certs/ca-certificates.crt /var/run/extra-ca/ca.crt >/var/run/trust/bundle.pem]
          securityContext: {{ toJson $pod.securityContext }}
          resources: {{ toJson $pod.resources }}
          volumeMounts:
            - { name: extra-ca, mountPath: /var/run/extra-ca, readOnly: true }
            - { name: trust, mountPath: /var/run/trust }
      {{- end }}
      containers:
        - name: {{ .component }}
          image: {{ quote $image }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            {{- range .args }}
            - {{ include "driftwarden.text" . }}
            {{- end }}
          env:
            {{- include "driftwarden.env" . | nindent 12 }}
          {{- with $pod.envFromSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: { name: {{ quote . }} }
            {{- end }}
          {{- end }}
          ports:
            - { name: http, containerPort: {{ .port }} }
          # A first start may clone large repositories, and reading a large plan may keep a worker from answering.
          startupProbe: {{ toJson (merge (dict "periodSeconds" 5 "timeoutSeconds" 5 "failureThreshold" 120) .probe) }}
          readinessProbe: {{ toJson (merge (dict "periodSeconds" 10 "timeoutSeconds" 5 "failureThreshold" 3) .probe) }}
          livenessProbe: {{ toJson (merge (dict "periodSeconds" 30 "timeoutSeconds" 10 "failureThreshold" 10) .probe) }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {{ toJson $pod.securityContext }}
          resources: {{ toJson $pod.resources }}
          volumeMounts:
            {{- range $volumes }}
            - {{ toJson (dict "name" .name "mountPath" .path "readOnly" (not .isWritable)) }}
            {{- end }}
            {{- range $pod.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- range $volumes }}
        - {{ toJson (merge (dict "name" .name) .source) }}
        {{- end }}
        {{- with $values.extraCa }}{{ if .configMap }}
        - name: extra-ca
          configMap: { name: {{ quote .configMap }}, items: [{ key: {{ quote .key }}, path: ca.crt }] }
        {{- end }}{{ end }}
        {{- range $pod.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
