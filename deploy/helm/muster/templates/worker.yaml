{{- $worker := list . "worker" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "muster.metadata" $worker | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "muster.selector" $worker | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "muster.selector" $worker | nindent 8 }}
      annotations: {{ toJson .Values.worker.podAnnotations }}
    spec:
      {{- include "muster.pod" $worker | nindent 6 }}
        - name: secrets
          secret:
            secretName: {{ .Values.secretName | quote }}
            defaultMode: 0440
            items:
              - {key: join-token, path: join-token}
      containers:
        - name: worker
          args:
            - worker
            - --join=https://{{ include "muster.name" . }}-control:7411
            - --ephemeral
            - --health=0.0.0.0:7411
            - --slots={{ .Values.worker.slots }}
            {{- range $key, $value := .Values.worker.labels }}
            - {{ printf "--label=%s=%v" $key $value | quote }}
            {{- end }}
          env:
            - {name: MUSTER_JOIN_TOKEN_FILE, value: /secrets/worker/join-token}
            - {name: MUSTER_LOG_FORMAT, value: json}
            {{- range .Values.worker.env }}
            - {{ toJson . }}
            {{- end }}
          {{- include "muster.container" $worker | nindent 10 }}
