# See docs/how-to/deploy-on-kubernetes.md. The chart holds no secret: it names Secrets that you have made.

image:
  # Required. No image is published, so build the Dockerfile and push it to your own registry.
  repository: ''
  # The default is the chart's appVersion. A digest takes the place of the tag.
  tag: ''
  digest: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required. The text of driftwarden.yaml: --set-file config=driftwarden.yaml
config: ''
# More text files, by name. They go beside it, in /config.
files: {}

# A PersistentVolumeClaim that every pod can mount. It is required if the store is a folder.
storeClaim: ''

temporal:
  # Required, as HOST:PORT.
  address: ''
  namespace: default
  # { secret: NAME, key: KEY }. An API key turns TLS on.
  apiKey: {}
  tls:
    enabled: false
    serverName: ''
    # A Secret with ca.crt.
    caSecret: ''
    # A Secret with tls.crt and tls.key.
    clientSecret: ''

# If a proxy's address has a password, set HTTPS_PROXY in pods.secretEnv instead.
proxy:
  https: ''
  http: ''
  # Loopback, .svc and .cluster.local are always added.
  noProxy: []

# PEM certificates in a ConfigMap. They are trusted beside the public authorities.
extraCa:
  configMap: ''
  key: ca.crt

# For every pod. "worker", "queues" and "console" take each of these keys too. Maps are merged, and lists are replaced.
pods:
  replicas: 1
  # NAME: text
  env: {}
  # NAME: { secret: NAME, key: KEY }
  secretEnv: {}
  # The names of Secrets whose keys all become variables.
  envFromSecrets: []
  # FOLDER: the name of a Secret, which is mounted at /var/run/secrets/files/FOLDER.
  secretFiles: {}
  # Service account tokens, each in /var/run/secrets/oidc/NAME. The console gets only those that its identity names.
  tokens:
    aws: { audience: sts.amazonaws.com }
    azure: { audience: api://AzureADTokenExchange }
  # The pod's own identity, which reaches the store. Plans have theirs in driftwarden.yaml.
  identity:
    aws: { roleArn: '', token: aws }
    azure: { tenantId: '', clientId: '', token: azure }
  # Each queue and the console get an account of their own, unless "name" is that of an existing one.
  serviceAccount:
    name: ''
    annotations: {}
  # For clones and providers. It is an emptyDir, or with a storage class a volume that lasts as long as the pod.
  workVolume:
    size: 20Gi
    storageClass: ''
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: { type: RuntimeDefault }
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: { drop: [ALL] }
  resources: {}
  labels: {}
  annotations: {}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  topologySpreadConstraints: []
  priorityClassName: ''
  volumes: []
  volumeMounts: []

# For the workers of every task queue. Each queue that the configuration names gets a Deployment.
worker:
  # An interrupted plan has ten minutes to release its state lock, so the least is 630.
  terminationGracePeriodSeconds: 660
  # For two plans at once. A worker that is killed for its memory leaves its locks held, so raise this with "concurrency".
  resources:
    requests: { cpu: '1', memory: 4Gi }
    limits: { memory: 4Gi }

# QUEUE: the keys of "worker", for that queue alone.
queues: {}

console:
  enabled: true
  terminationGracePeriodSeconds: 30
  resources:
    requests: { cpu: 100m, memory: 512Mi }
    limits: { memory: 1Gi }
  # There is a Service only if the configuration has console.oidc.
  service:
    type: ClusterIP
    port: 80
    annotations: {}
  # Its host is that of console.url.
  ingress:
    enabled: false
    className: ''
    tlsSecret: ''
    annotations: {}
