{{/* A Kubernetes quantity, such as 500m or 1.5Gi, as a plain number. */}}
{{- define "shapecrawl.quantity" }}
{{- $units := dict "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[A-Za-z]+$" (toString .) }}
{{- mulf (trimSuffix $unit (toString .)) (get $units $unit | default 1) }}
{{- end }}
