{{/* Short enough for a pod's name to be a worker's name. */}}
{{- define "muster.name" -}}
{{ contains "muster" .Release.Name | ternary .Release.Name (printf "%s-muster" .Release.Name) | trunc 39 | trimSuffix "-" }}
{{- end }}

{{/* Those below take a list: the root context, then "control" or "worker". */}}

{{- define "muster.selector" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "muster.metadata" -}}
name: {{ include "muster.name" (first .) }}-{{ last . }}
labels:
  {{- include "muster.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* A pod's fields. It ends within `volumes`, so that more can follow. */}}
{{- define "muster.pod" -}}
{{- $own := get (first .).Values (last .) -}}
automountServiceAccountToken: false
{{- /* They would be variables named MUSTER_*. */}}
enableServiceLinks: false
{{- /* A drain of 2 minutes, and the stop that follows it. */}}
terminationGracePeriodSeconds: 135
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile:
    type: RuntimeDefault
imagePullSecrets: {{ toJson (first .).Values.imagePullSecrets }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "muster.selector" . | nindent 8 }}
volumes:
  - name: home
    emptyDir:
      sizeLimit: {{ $own.disk }}
  - name: tmp
    emptyDir: {}
  {{- range $own.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* A container's fields. It ends within `volumeMounts`, so that more can follow. */}}
{{- define "muster.container" -}}
{{- $own := get (first .).Values (last .) -}}
image: {{ $own.image | default (first .).Values.image | required "set `image` to one built from deploy/Dockerfile" | quote }}
ports:
  - name: http
    containerPort: 7411
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  failureThreshold: 90
livenessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources: {{ toJson $own.resources }}
envFrom: {{ toJson $own.envFrom }}
volumeMounts:
  - {name: home, mountPath: /home/muster}
  - {name: tmp, mountPath: /tmp}
  - {name: secrets, mountPath: /secrets/{{ last . }}, readOnly: true}
  {{- range $own.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
