{{- $kafka := .Values.kafka }}
{{- $prefix := .Values.settings.SHAPECRAWL_PREFIX | default "" | toString }}
{{- $sasl := hasPrefix "sasl" $kafka.security }}
{{- $secrets := or $sasl $kafka.ca.secret $kafka.certificate.secret }}
{{- $mechanisms := dict "plain" "plaintext" "scram-sha-256" "scram_sha256" "scram-sha-512" "scram_sha512" }}
{{- range $service, $topic := dict "parser" "pages.raw" "shaper" "images.found" "embedder" "images.todo" }}
{{- $own := get $.Values $service }}
{{- $name := printf "%s-%s" (include "shapecrawl.name" $) $service }}
{{- if and $own.autoscaling.enabled (or (ne $service "embedder") $own.enabled) }}
{{- $lags := dict $topic $own.autoscaling.lag }}
{{- if eq $service "shaper" }}
  {{- /* The window bounds this lag, so a full window must be enough for all replicas. */}}
  {{- $_ := set $lags "images.todo" (div (include "shapecrawl.mostJobs" $.Values) $own.autoscaling.maxReplicas | max 1) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "shapecrawl.metadata" (list $ $service) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $name }}}
  minReplicaCount: {{ $own.replicas }}
  maxReplicaCount: {{ $own.autoscaling.maxReplicas }}
  triggers:
    {{- range $topic, $lag := $lags }}
    - type: kafka
      metadata:
        bootstrapServers: {{ $kafka.brokers | nospace | quote }}
        consumerGroup: {{ print $prefix $service | quote }}
        topic: {{ print $prefix $topic | quote }}
        lagThreshold: {{ $lag | int64 | quote }}
        offsetResetPolicy: earliest
        # Kafka 4 no longer speaks the protocol of KEDA's default, 1.0.0.
        version: 2.8.0
        tls: {{ hasSuffix "ssl" $kafka.security | ternary "enable" "disable" }}
        sasl: {{ $sasl | ternary (get $mechanisms $kafka.mechanism) "none" }}
      {{- if $secrets }}
      authenticationRef: {name: {{ $name }}}
      {{- end }}
    {{- end }}
{{- if $secrets }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "shapecrawl.metadata" (list $ $service) | nindent 2 }}
spec:
  {{- if $sasl }}
  env:
    - {parameter: username, name: SHAPECRAWL_KAFKA_USER, containerName: {{ $service }}}
  {{- end }}
  secretTargetRef:
    {{- range $parameter, $source := pick $kafka "password" "ca" }}
    {{- if $source.secret }}
    - {parameter: {{ $parameter }}, name: {{ quote $source.secret }}, key: {{ quote $source.key }}}
    {{- end }}
    {{- end }}
    {{- with $kafka.certificate }}
    {{- if .secret }}
    - {parameter: cert, name: {{ quote .secret }}, key: {{ quote .certKey }}}
    - {parameter: key, name: {{ quote .secret }}, key: {{ quote .keyKey }}}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
