{{- /* What the schema cannot say clearly. It renders nothing. */}}
{{- with .Values }}
{{- $_ := required "Set image.repository to where you pushed the image." .image.repository }}
{{- $_ = required "Set kafka.brokers, as host:port,host:port." .kafka.brokers }}
{{- $_ = required "Set mongo.uri.secret to the Secret with MongoDB's connection string." .mongo.uri.secret }}
{{- $_ = required "Set search.token.secret to the Secret with the API's token." .search.token.secret }}
{{- if hasPrefix "sasl" .kafka.security }}
  {{- if not (and .kafka.user .kafka.password.secret) }}
    {{- fail "With SASL, set kafka.user and kafka.password.secret." }}
  {{- end }}
{{- else if or .kafka.user .kafka.password.secret }}
  {{- fail "kafka.user and kafka.password need kafka.security sasl_ssl or sasl_plaintext." }}
{{- end }}
{{- if and (or .kafka.ca.secret .kafka.certificate.secret) (not (hasSuffix "ssl" .kafka.security)) }}
  {{- fail "kafka.ca and kafka.certificate need kafka.security ssl or sasl_ssl." }}
{{- end }}
{{- if and (gt (int .search.replicas) 1) (not .search.volume.perPod) }}
  {{- fail "Several search replicas cannot share one volume. Set search.volume.perPod to true." }}
{{- end }}
{{- if and .search.volume.perPod .search.volume.existingClaim }}
  {{- fail "Set search.volume.perPod or search.volume.existingClaim, not both." }}
{{- end }}
{{- if and .warc.enabled (gt (int .warc.replicas) 1) (ne .warc.volume.accessMode "ReadWriteMany") }}
  {{- fail "Several warc replicas need warc.volume.accessMode ReadWriteMany." }}
{{- end }}
{{- range $name, $own := pick . "parser" "shaper" }}
  {{- if and $own.autoscaling.enabled (gt (int $own.replicas) (int $own.autoscaling.maxReplicas)) }}
    {{- fail (printf "%s.replicas is above %s.autoscaling.maxReplicas." $name $name) }}
  {{- end }}
  {{- with $own.resources.limits.memory }}
    {{- $workers := include "shapecrawl.quantity" $own.resources.limits.cpu | float64 | ceil | int }}
    {{- $each := get $.Values.settings "SHAPECRAWL_WORK_MEMORY" | default 768 | int }}
    {{- $needed := add 256 (mul $workers $each) }}
    {{- if lt (include "shapecrawl.quantity" . | float64) (mulf $needed 1048576) }}
      {{- fail (printf "Raise %s.resources.limits.memory to %dMi: each of its %d workers may take %d MiB. Or lower its CPU limit, or settings.SHAPECRAWL_WORK_MEMORY." $name $needed $workers $each) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if .embedder.enabled }}
  {{- $needed := add 512 (include "shapecrawl.modelMebibytes" .) }}
  {{- with .embedder.resources.limits.memory }}
    {{- if lt (include "shapecrawl.quantity" . | float64) (mulf $needed 1048576) }}
      {{- fail (printf "Raise embedder.resources.limits.memory to %dMi, or lower settings.SHAPECRAWL_MODEL_MEMORY." $needed) }}
    {{- end }}
  {{- end }}
  {{- if and .image.digest (not (or .embedder.image.digest .embedder.image.tag)) }}
    {{- fail "With image.digest, set embedder.image.digest or embedder.image.tag to the image that has the extra `models`." }}
  {{- end }}
  {{- $scaling := .embedder.autoscaling }}
  {{- if $scaling.enabled }}
    {{- if gt (int .embedder.replicas) (int $scaling.maxReplicas) }}
      {{- fail "embedder.replicas is above embedder.autoscaling.maxReplicas." }}
    {{- end }}
    {{- $most := include "shapecrawl.mostJobs" . | int }}
    {{- $full := mul $scaling.lag $scaling.maxReplicas }}
    {{- if lt $most $full }}
      {{- $window := divf $full (max .indexer.replicas 1) | ceil | int }}
      {{- fail (printf "The indexers keep at most %d jobs on images.todo, which is too few to reach embedder.autoscaling.maxReplicas. Raise settings.SHAPECRAWL_JOB_WINDOW to %d, or lower embedder.autoscaling.lag." $most $window) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if .renderer.enabled }}
  {{- $browsers := .settings.SHAPECRAWL_BROWSERS | default 2 | int }}
  {{- $needed := add 1024 (mul $browsers (.settings.SHAPECRAWL_RENDER_MEMORY | default 1024 | int)) }}
  {{- with .renderer.resources.limits.memory }}
    {{- if lt (include "shapecrawl.quantity" . | float64) (mulf $needed 1048576) }}
      {{- fail (printf "Raise renderer.resources.limits.memory to %dMi, or lower settings.SHAPECRAWL_BROWSERS." $needed) }}
    {{- end }}
  {{- end }}
  {{- if and .image.digest (not (or .renderer.image.digest .renderer.image.tag)) }}
    {{- fail "With image.digest, set renderer.image.digest or renderer.image.tag to the image that has the browser." }}
  {{- end }}
{{- end }}
{{- if and .serviceAccount.create .pods.serviceAccountName }}
  {{- fail "Set serviceAccount.create or pods.serviceAccountName, not both." }}
{{- end }}
{{- if and .serviceAccount.annotations (not .serviceAccount.create) }}
  {{- fail "serviceAccount.annotations need serviceAccount.create." }}
{{- end }}
{{- if and .ingress.enabled (not .ingress.host) }}
  {{- fail "Set ingress.host." }}
{{- end }}
{{- if and .networkPolicy.enabled (not .networkPolicy.servers) }}
  {{- fail "Set networkPolicy.servers, or no pod can reach Kafka and MongoDB." }}
{{- end }}
{{- end }}
