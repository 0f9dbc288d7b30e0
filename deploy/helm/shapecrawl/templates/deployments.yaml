{{- range $service := include "shapecrawl.services" . | splitList " " }}
{{- $own := get $.Values $service }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "shapecrawl.metadata" (list $ $service) | nindent 2 }}
spec:
  {{- if not ($own.autoscaling).enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  {{- if and $own.volume (not $own.volume.perPod) }}
  # The old pod must let go of the volume first.
  strategy: {type: Recreate}
  {{- else if eq $service "indexer" }}
  # An old indexer must not write to a store that a new one has migrated.
  strategy: {type: Recreate}
  {{- else if eq $service "embedder" }}
  # There may be no spare GPU for a new pod to start on.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- else }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  {{- if has $service (list "search" "embedder") }}
  # Building indexes and downloading models take long.
  progressDeadlineSeconds: 3600
  {{- end }}
  selector:
    matchLabels:
      {{- include "shapecrawl.selector" (list $ $service) | nindent 6 }}
  template:
    {{- include "shapecrawl.pod" (list $ $service) | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "shapecrawl.metadata" (list $ $service) | nindent 2 }}
spec:
  maxUnavailable: 1
  # Pods that wait for Kafka must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "shapecrawl.selector" (list $ $service) | nindent 6 }}
{{- if and $own.volume (not $own.volume.perPod) (not $own.volume.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "shapecrawl.metadata" (list $ $service) | nindent 2 }}
  {{- if eq $service "warc" }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec:
  {{- include "shapecrawl.claim" $own.volume | nindent 2 }}
{{- end }}
{{- end }}
