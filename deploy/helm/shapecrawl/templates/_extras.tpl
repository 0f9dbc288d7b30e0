{{/* Takes the root, a component and the name of a list. Gives {items: [...]}: those under `pods`, then the
component's own, each of which takes the place of one with the same name, or of a mount with the same path. */}}
{{- define "shapecrawl.extras" -}}
{{- $values := (first .).Values -}}
{{- $own := get (get $values (index . 1)) (last .) | default list -}}
{{- $key := eq (last .) "extraVolumeMounts" | ternary "mountPath" "name" -}}
{{- $replaced := list -}}
{{- range $own }}{{ $replaced = append $replaced (get . $key) }}{{ end -}}
{{- $items := list -}}
{{- range get $values.pods (last .) -}}
  {{- if not (has (get . $key) (compact $replaced)) }}{{ $items = append $items . }}{{ end -}}
{{- end -}}
{{- toJson (dict "items" (concat $items $own)) -}}
{{- end }}

{{/* Takes the same. Gives the lines that continue a list. */}}
{{- define "shapecrawl.extraLines" -}}
{{- range (include "shapecrawl.extras" . | fromJson).items }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes a component and its pod. Kubernetes would let a second variable of a name win in silence. */}}
{{- define "shapecrawl.checkExtras" -}}
{{- $spec := (last .).spec -}}
{{- $main := first $spec.containers -}}
{{- $containers := concat $spec.containers ($spec.initContainers | default list) -}}
{{- range $value, $items := dict "extraEnv" $main.env "extraVolumes" $spec.volumes "extraVolumeMounts" $main.volumeMounts "sidecars" $containers -}}
  {{- $seen := list -}}
  {{- range $items -}}
    {{- $name := .mountPath | default .name -}}
    {{- if has $name $seen -}}
      {{- fail (printf "The %s pod already has %s. Take it out of %s." (first $) $name $value) -}}
    {{- end -}}
    {{- $seen = append $seen $name -}}
  {{- end -}}
{{- end -}}
{{- $volumes := list -}}
{{- range $spec.volumes }}{{ $volumes = append $volumes .name }}{{ end -}}
{{- range $containers -}}
  {{- range .volumeMounts -}}
    {{- if not (has .name $volumes) -}}
      {{- fail (printf "The %s pod mounts %s, which is not among its volumes. Add it to extraVolumes." (first $) .name) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Takes the root and a component. Empty for the namespace's default account. */}}
{{- define "shapecrawl.serviceAccount" -}}
{{- $root := first . -}}
{{- if $root.Values.serviceAccount.create -}}
  {{- include "shapecrawl.name" $root }}{{ if eq (last .) "setup" }}-setup{{ end -}}
{{- else -}}
  {{- $root.Values.pods.serviceAccountName -}}
{{- end -}}
{{- end }}
