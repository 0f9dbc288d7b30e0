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
{{- $hub := $.Values.embedder.enabled | ternary .hub list }}
{{- $egress := dict "embedder" $hub "search" $hub }}
{{- if $.Values.search.volume.perPod }}
  {{- $replicas := dict "matchLabels" (include "shapecrawl.selector" (list $ "search") | fromYaml) }}
  {{- $rule := dict "to" (list (dict "podSelector" $replicas)) "ports" (list (dict "port" 8000)) }}
  {{- $_ := set $egress "search" (append ($hub | default list) $rule) }}
{{- end }}
{{- range $service, $rules := $egress }}
{{- if $rules }}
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
    {{- toYaml $rules | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
