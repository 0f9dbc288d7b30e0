{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "shapecrawl.metadata" (list $ "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "shapecrawl.selector" (list $) | nindent 6 }}
  policyTypes: [Egress]
  egress:
    {{- concat .dns .servers | toYaml | nindent 4 }}
{{- range $service := $.Values.watcher.enabled | ternary (list "fetcher" "watcher") (list "fetcher") }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "shapecrawl.metadata" (list $ $service) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "shapecrawl.selector" (list $ $service) | nindent 6 }}
  policyTypes: [Egress]
  egress:
    {{- toYaml $.Values.networkPolicy.web | nindent 4 }}
{{- end }}
{{- if and $.Values.embedder.enabled .hub }}
{{- range $service := list "embedder" "search" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "shapecrawl.metadata" (list $ $service) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "shapecrawl.selector" (list $ $service) | nindent 6 }}
  policyTypes: [Egress]
  egress:
    {{- toYaml $.Values.networkPolicy.hub | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
