{{- $cache := .Values.embedder.cache }}
{{- if and .Values.embedder.enabled $cache.shared (not $cache.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "shapecrawl.metadata" (list . "embedder" "cache") | nindent 2 }}
spec:
  {{- include "shapecrawl.claim" (merge (dict "accessMode" "ReadWriteMany") $cache) | nindent 2 }}
{{- end }}
