{{/* Always holds "shapecrawl": Services give their names to scrape jobs, which the alerts select by it. */}}
{{- define "shapecrawl.name" -}}
{{- $release := .Release.Name | replace "." "-" | trunc 36 | trimSuffix "-" -}}
{{- contains "shapecrawl" $release | ternary $release (printf "%s-shapecrawl" $release) -}}
{{- end }}

{{- define "shapecrawl.services" -}}
fetcher parser shaper indexer search{{ if .Values.embedder.enabled }} embedder{{ end }}{{ if .Values.renderer.enabled }} renderer{{ end }}{{ if .Values.watcher.enabled }} watcher{{ end }}{{ if .Values.warc.enabled }} warc{{ end }}
{{- end }}

{{/* These two take a list: the root, then a component unless all are meant. */}}
{{- define "shapecrawl.selector" -}}
app.kubernetes.io/name: shapecrawl
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- range rest . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "shapecrawl.labels" -}}
{{- $root := first . -}}
{{ include "shapecrawl.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* Takes the root, a component or "", and optionally an ending for the name. */}}
{{- define "shapecrawl.metadata" -}}
{{- $root := first . -}}
name: {{ prepend (rest .) (include "shapecrawl.name" $root) | compact | join "-" | trunc 63 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "shapecrawl.labels" (slice . 0 2 | compact) | nindent 2 }}
{{- end }}

{{/* Takes the root, a component or "", and further labels. */}}
{{- define "shapecrawl.metadataWith" -}}
{{- merge (include "shapecrawl.metadata" (initial .) | fromYaml) (dict "labels" (last .)) | toYaml -}}
{{- end }}
