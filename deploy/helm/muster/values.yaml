# Required: an image from deploy/Dockerfile, in a registry of yours.
image: ""
imagePullSecrets: []

# Required: the servers of your NATS cluster, such as tls://nats.example.com:4222.
natsUrls: []

# A Secret with the files that `muster deploy secrets` puts in control/. Workers get only its join-token.
secretName: muster

# The text of muster.toml.
config: ""

control:
  replicas: 2
  # Providers' keys and OTEL_* settings go here.
  env: []
  envFrom: []
  # For git credentials and roles, in /home/muster.
  volumes: []
  volumeMounts: []
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}
  # The home, which caches repos.
  disk: 20Gi
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

worker:
  # The same version of Muster with your toolchains. By default, `image`.
  image: ""
  # Used when autoscaling is off.
  replicas: 2
  slots: 4
  labels: {}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 8Gi}
  # The home, which holds workspaces and caches.
  disk: 20Gi
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  cpuPercent: 70
  # The name of an external metric that gives max(muster_queue_depth + muster_leases). It takes the place of CPU.
  externalMetric: ""

service:
  type: ClusterIP

networkPolicy:
  enabled: true
  # Who may reach the API besides the workers, as NetworkPolicy peers: Prometheus, an ingress, other machines.
  apiClients: []
  # Where workers may go besides DNS and the control plane.
  workerEgress:
    # NATS.
    - ports:
        - port: 4222
    # Public package registries, for a repo's setup.
    - ports:
        - port: 80
        - port: 443
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
