{{- range $service := include "shapecrawl.services" . | splitList " " }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "shapecrawl.metadata" (list $ $service "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # A pod that is not ready has the most to tell.
  publishNotReadyAddresses: true
  selector:
    {{- include "shapecrawl.selector" (list $ $service) | nindent 4 }}
  ports:
    - {name: metrics, port: 9100, targetPort: metrics}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "shapecrawl.metadataWith" (list . "" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "shapecrawl.selector" (list .) | nindent 6 }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "shapecrawl.metadataWith" (list . "" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/rules.yaml" | required "The chart lacks files/rules.yaml." | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "shapecrawl.metadataWith" (list . "dashboards" .Values.dashboards.labels) | nindent 2 }}
data:
  {{- /* The sidecar puts everyone's files in one folder. */}}
  {{- range $path, $_ := .Files.Glob "files/grafana/*.json" }}
  shapecrawl-{{ base $path }}: {{ $.Files.Get $path | toJson }}
  {{- end }}
{{- end }}
