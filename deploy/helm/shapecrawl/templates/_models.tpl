{{/* Takes the root and a component. Not empty if its pods load models. Search does, to embed queries. */}}
{{- define "shapecrawl.loadsModels" -}}
{{- if and (first .).Values.embedder.enabled (has (last .) (list "embedder" "search")) }}true{{ end -}}
{{- end }}

{{/* These two take the values. */}}
{{- define "shapecrawl.modelMebibytes" -}}
{{- .settings.SHAPECRAWL_MODEL_MEMORY | default 3072 | int -}}
{{- end }}

{{/* The most jobs that the indexers keep on images.todo for one kind of worker. */}}
{{- define "shapecrawl.mostJobs" -}}
{{- mul (max .indexer.replicas 1) (.settings.SHAPECRAWL_JOB_WINDOW | default 64 | int) -}}
{{- end }}

{{/* These two take the root and a component. */}}
{{- define "shapecrawl.image" -}}
{{- $root := first . -}}
{{- $image := $root.Values.image -}}
{{- $tag := $image.tag | default $root.Chart.AppVersion -}}
{{- $digest := $image.digest -}}
{{- $repository := $image.repository -}}
{{- if include "shapecrawl.loadsModels" . -}}
  {{- $own := $root.Values.embedder.image -}}
  {{- $repository = $own.repository | default $repository -}}
  {{- $tag = $own.tag | default (printf "%s-models" $tag) -}}
  {{- $digest = $own.digest -}}
{{- else if eq (last .) "renderer" -}}
  {{- $own := $root.Values.renderer.image -}}
  {{- $repository = $own.repository | default $repository -}}
  {{- $tag = $own.tag | default (printf "%s-render" $tag) -}}
  {{- $digest = $own.digest -}}
{{- end -}}
{{- $repository }}{{ if $digest }}@{{ $digest }}{{ else }}:{{ $tag }}{{ end -}}
{{- end }}

{{/* Search's own memory is for its indexes, so the model's comes on top. */}}
{{- define "shapecrawl.resources" -}}
{{- $values := (first .).Values -}}
{{- $resources := deepCopy (get $values (last .)).resources -}}
{{- if and (eq (last .) "search") $values.embedder.enabled -}}
  {{- $model := include "shapecrawl.modelMebibytes" $values -}}
  {{- range $kind, $more := dict "limits" $model "requests" (div $model 3) -}}
    {{- $amounts := get $resources $kind -}}
    {{- with $amounts.memory -}}
      {{- $own := divf (include "shapecrawl.quantity" .) 1048576 | ceil -}}
      {{- $_ := set $amounts "memory" (printf "%dMi" (add $own $more)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $resources -}}
{{- end }}
