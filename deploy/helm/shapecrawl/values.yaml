# docs/operations/kubernetes.md is the guide. Every Secret named here is one that you have made, in the release's
# namespace. An empty `secret` means "none".

image:
  # Required: where you pushed the image of the Dockerfile.
  repository: ""
  # Default: the chart's appVersion. A digest, as sha256:..., wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

kafka:
  # Required, as host:port,host:port. For KEDA the names must resolve from other namespaces.
  brokers: ""
  # plaintext, ssl, sasl_plaintext or sasl_ssl.
  security: plaintext
  # plain, scram-sha-256 or scram-sha-512.
  mechanism: scram-sha-512
  user: ""
  password: {secret: "", key: password}
  # The authority that signs the brokers' certificates. Default: the system's.
  ca: {secret: "", key: ca.crt}
  # For brokers that ask for a client certificate.
  certificate: {secret: "", certKey: tls.crt, keyKey: tls.key}

mongo:
  # Required: the whole connection string.
  uri: {secret: "", key: uri}
  # Mounted for the connection string's tlsCAFile=/etc/shapecrawl/mongo-ca/ca.crt.
  ca: {secret: "", key: ca.crt}
  # Certificate and key in one file, for tlsCertificateKeyFile=/etc/shapecrawl/mongo-client/client.pem.
  certificate: {secret: "", key: tls-combined.pem}

# See docs/operations/s3.md.
s3:
  # Each as s3://bucket/prefix. Empty keeps originals in MongoDB, and WARC files on their volume.
  originals: ""
  warc: ""
  region: ""
  # For a server other than AWS.
  endpoint: ""
  # Only the indexer, search, the WARC writer and the job get these. Without them they use their account's role.
  credentials: {secret: "", idKey: AWS_ACCESS_KEY_ID, secretKey: AWS_SECRET_ACCESS_KEY}

# Any variable of docs/reference/settings.md that has no value of its own here.
settings:
  SHAPECRAWL_LOG_FORMAT: json

# The job that runs `shapecrawl setup` before each install and upgrade.
setup:
  enabled: true
  # False if you make the topics that `shapecrawl topics` prints.
  createTopics: true
  # Migrating a large store takes long. Helm waits five minutes unless you give it `--timeout 1h` too.
  deadlineSeconds: 3600
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: 1, memory: 512Mi}

# Each service also takes nodeSelector, tolerations, affinity, podLabels, podAnnotations,
# priorityClassName and runtimeClassName, in place of those under `pods`.
fetcher:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {cpu: 1, memory: 768Mi}
  # SHAPECRAWL_PROXY, which may hold a password.
  proxy: {secret: "", key: url}
  # SHAPECRAWL_CA_FILE: further authorities to trust when crawling.
  ca: {secret: "", key: ca.crt}
  # SHAPECRAWL_CREDENTIALS: the file of logins for sites. Only fetchers mount it.
  credentials: {secret: "", key: credentials.txt}

# Parsers and shapers start one worker process for each core of their CPU limit. Their memory limit must
# hold SHAPECRAWL_WORK_MEMORY (768 MiB) for each worker, and 256 MiB for the service itself.
parser:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {cpu: 1, memory: 1280Mi}
  # With KEDA, `replicas` is the least number, and `lag` the waiting records for each replica.
  autoscaling: {enabled: false, maxReplicas: 12, lag: 200}

shaper:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 384Mi}
    limits: {cpu: 1, memory: 1536Mi}
  autoscaling: {enabled: false, maxReplicas: 12, lag: 100}

indexer:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {cpu: 1, memory: 1Gi}

# Search works on one query at a time for each core of its CPU limit. With the embedder on, the chart adds
# SHAPECRAWL_MODEL_MEMORY to its memory limit, and a third of that to its request.
search:
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {cpu: 2, memory: 2Gi}
  # Required: the token that may do everything.
  token: {secret: "", key: token}
  readToken: {secret: "", key: read-token}
  service: {type: ClusterIP, port: 80}
  volume:
    # False: one claim that outlasts the pod, so one replica. True: each pod gets a volume of its own,
    # and starts from a ready replica's indexes, or else builds them from the store.
    perPod: false
    existingClaim: ""
    storageClass: ""
    accessMode: ReadWriteOnce
    size: 10Gi

# Turning the embedder on turns the models on in every service. `image`, `cache`, `modelsClaim` and `hub` apply
# to search too, which loads a model to embed queries.
embedder:
  enabled: false
  # The image that was built with the extra `models`. Default: image.repository, with -models after the tag.
  image: {repository: "", tag: "", digest: ""}
  replicas: 1
  # The memory limit must hold SHAPECRAWL_MODEL_MEMORY (3072 MiB), and 512 MiB for the service itself.
  # For a GPU, add a limit such as `nvidia.com/gpu: 1`.
  resources:
    requests: {cpu: 1, memory: 2Gi}
    limits: {cpu: 2, memory: 4Gi}
  # `replicas` may be 0. Each indexer keeps only SHAPECRAWL_JOB_WINDOW (64) jobs waiting, so `lag` times
  # `maxReplicas` must not exceed that window times indexer.replicas.
  autoscaling: {enabled: false, maxReplicas: 6, lag: 16}
  # Downloaded and converted models.
  cache:
    # False: each pod downloads them to its node's disk. True: all pods share one ReadWriteMany claim.
    shared: false
    # A claim of yours to share instead.
    existingClaim: ""
    storageClass: ""
    size: 5Gi
  # A claim of yours with folders of models, which is mounted read-only at /models. Name the folders in
  # `settings`, as in SHAPECRAWL_EMBEDDING_MODEL: /models/siglip.
  modelsClaim: ""
  hub:
    # HF_ENDPOINT: the address of a mirror of the Hugging Face hub.
    endpoint: ""
    # HF_TOKEN, for private or gated models.
    token: {secret: "", key: token}

# Runs the scripts of pages, for crawls with --render.
renderer:
  enabled: false
  # The image that was built with `--target renderer`. Default: image.repository, with -render after the tag.
  image: {repository: "", tag: "", digest: ""}
  replicas: 1
  # The memory limit must hold SHAPECRAWL_BROWSERS (2) times SHAPECRAWL_RENDER_MEMORY (1024 MiB), and 1024 MiB more.
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {cpu: 2, memory: 3Gi}

# Holds new images against the watches, and calls their webhooks with fetcher.proxy and fetcher.ca.
watcher:
  enabled: false
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {cpu: 1, memory: 1Gi}

warc:
  enabled: false
  # More than one needs ReadWriteMany.
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {cpu: 1, memory: 768Mi}
  # `helm uninstall` leaves this claim.
  volume:
    existingClaim: ""
    storageClass: ""
    accessMode: ReadWriteOnce
    size: 100Gi

pods:
  # The user, group and owner of the volumes. Null where the platform assigns them.
  user: 10001
  serviceAccountName: ""
  # Each service's replicas are spread over these, as far as the scheduler can.
  spreadOver: [kubernetes.io/hostname, topology.kubernetes.io/zone]
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  priorityClassName: ""
  runtimeClassName: ""
  # These five are lists in Kubernetes' own form, for every pod. Each service and `setup` take them too. Their
  # entries are added to these, and replace one of the same name.
  extraEnv: []
  extraEnvFrom: []
  extraVolumes: []
  extraVolumeMounts: []
  # Containers that start before the service and end after it.
  sidecars: []

# An account for the pods, in place of pods.serviceAccountName. The job gets a second one, whose name ends in -setup.
serviceAccount:
  create: false
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

# These two need the Prometheus Operator. `labels` are those that your Prometheus selects by.
serviceMonitor: {enabled: false, interval: 30s, labels: {}}
prometheusRule: {enabled: false, labels: {}}

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}

# Limits outgoing traffic. Each list holds egress rules of a NetworkPolicy.
networkPolicy:
  enabled: false
  dns:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  # Required: the way to Kafka and MongoDB, and to S3 if it is used.
  servers: []
  # For fetchers and watchers alone. Add the proxy, and the networks of SHAPECRAWL_ALLOW_NETS.
  web:
    - to: &public
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
  # For the embedder and search, to download models. Narrow it to your mirror, or empty it if they need none.
  hub:
    - to: *public
      ports: [{port: 443}]
