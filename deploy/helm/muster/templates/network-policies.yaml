{{- if .Values.networkPolicy.enabled -}}
{{- $control := list . "control" -}}
{{- $worker := list . "worker" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "muster.metadata" $control | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "muster.selector" $control | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7411
      from:
        - podSelector:
            matchLabels:
              {{- include "muster.selector" $worker | nindent 14 }}
        {{- range .Values.networkPolicy.apiClients }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "muster.metadata" $worker | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "muster.selector" $worker | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - ports:
        - port: 7411
      to:
        - podSelector:
            matchLabels:
              {{- include "muster.selector" $control | nindent 14 }}
    {{- range .Values.networkPolicy.workerEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
