{{/* Takes a name and a value. Helm would print a large number as 1e+09, and Kubernetes expands $(NAME). */}}
{{- define "shapecrawl.variable" }}
{{- $value := last . }}
- name: {{ first . }}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" | quote }}
{{- end }}

{{- define "shapecrawl.secretVariable" }}
{{- $source := last . }}
{{- if $source.secret }}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: {name: {{ quote $source.secret }}, key: {{ quote $source.key }}}
{{- end }}
{{- end }}

{{- define "shapecrawl.coresVariable" }}
- name: {{ . }}
  valueFrom:
    resourceFieldRef: {resource: limits.cpu, divisor: "1"}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "shapecrawl.environment" }}
{{- $values := (first .).Values }}
{{- $component := last . }}
{{- $kafka := $values.kafka }}
{{- $plain := dict "SHAPECRAWL_DATA" "/tmp/data" "HOME" "/tmp" "SHAPECRAWL_CREATE_TOPICS" false }}
{{- $_ := set $plain "SHAPECRAWL_KAFKA" $kafka.brokers }}
{{- $_ = set $plain "SHAPECRAWL_KAFKA_SECURITY" $kafka.security }}
{{- /* Never `auto`: the services must agree, whichever image each has. */}}
{{- $_ = set $plain "SHAPECRAWL_MODELS" ($values.embedder.enabled | ternary "on" "off") }}
{{- if include "shapecrawl.loadsModels" . }}
  {{- $_ = set $plain "HF_HOME" "/cache" }}
  {{- with $values.embedder.hub.endpoint }}{{ $_ = set $plain "HF_ENDPOINT" . }}{{ end }}
  {{- include "shapecrawl.secretVariable" (list "HF_TOKEN" $values.embedder.hub.token) }}
  {{- include "shapecrawl.coresVariable" "OMP_NUM_THREADS" }}
{{- end }}
{{- if hasPrefix "sasl" $kafka.security }}
  {{- $_ = set $plain "SHAPECRAWL_KAFKA_MECHANISM" $kafka.mechanism }}
  {{- $_ = set $plain "SHAPECRAWL_KAFKA_USER" $kafka.user }}
{{- end }}
{{- if $kafka.ca.secret }}
  {{- $_ = set $plain "SHAPECRAWL_KAFKA_CA" "/etc/shapecrawl/kafka-ca/ca.crt" }}
{{- end }}
{{- if $kafka.certificate.secret }}
  {{- $_ = set $plain "SHAPECRAWL_KAFKA_CERT" "/etc/shapecrawl/kafka-client/tls.crt" }}
  {{- $_ = set $plain "SHAPECRAWL_KAFKA_KEY" "/etc/shapecrawl/kafka-client/tls.key" }}
{{- end }}
{{- if ne $component "setup" }}
  {{- $_ = set $plain "SHAPECRAWL_METRICS_HOST" "0.0.0.0" }}
  {{- $_ = set $plain "SHAPECRAWL_METRICS_PORT" 9100 }}
{{- end }}
{{- if has $component (list "fetcher" "watcher") }}
  {{- include "shapecrawl.secretVariable" (list "SHAPECRAWL_PROXY" $values.fetcher.proxy) }}
  {{- if $values.fetcher.ca.secret }}
    {{- $_ = set $plain "SHAPECRAWL_CA_FILE" "/etc/shapecrawl/web-ca/ca.crt" }}
  {{- end }}
  {{- if and (eq $component "fetcher") $values.fetcher.credentials.secret }}
    {{- $_ = set $plain "SHAPECRAWL_CREDENTIALS" "/etc/shapecrawl/logins/credentials.txt" }}
  {{- end }}
{{- else if has $component (list "parser" "shaper") }}
  {{- include "shapecrawl.coresVariable" "SHAPECRAWL_WORKERS" }}
{{- else if eq $component "search" }}
  {{- $_ = set $plain "SHAPECRAWL_DATA" "/data" }}
  {{- $_ = set $plain "SHAPECRAWL_SERVE_HOST" "0.0.0.0" }}
  {{- $_ = set $plain "SHAPECRAWL_SERVE_PORT" 8000 }}
  {{- if $values.search.volume.perPod }}
    {{- /* The Service leads only to replicas that are ready, so a new one gets its snapshot there. */}}
    {{- $name := (include "shapecrawl.metadata" (list (first .) "search") | fromYaml).name }}
    {{- $_ = set $plain "SHAPECRAWL_SEARCH_URL" (printf "http://%s:%d" $name (int $values.search.service.port)) }}
  {{- end }}
  {{- include "shapecrawl.coresVariable" "SHAPECRAWL_SEARCHES" }}
  {{- include "shapecrawl.secretVariable" (list "SHAPECRAWL_TOKEN" $values.search.token) }}
  {{- include "shapecrawl.secretVariable" (list "SHAPECRAWL_READ_TOKEN" $values.search.readToken) }}
{{- else if eq $component "warc" }}
  {{- $_ = set $plain "SHAPECRAWL_WARC_FOLDER" "/data/warc" }}
{{- end }}
{{- if has $component (list "indexer" "search" "setup" "warc") }}
  {{- $s3 := $values.s3 }}
  {{- if eq $component "warc" }}
    {{- with $s3.warc }}{{ $_ = set $plain "SHAPECRAWL_WARC_UPLOAD" . }}{{ end }}
  {{- else }}
    {{- with $s3.originals }}{{ $_ = set $plain "SHAPECRAWL_ORIGINALS" . }}{{ end }}
  {{- end }}
  {{- with $s3.region }}{{ $_ = set $plain "AWS_REGION" . }}{{ end }}
  {{- with $s3.endpoint }}{{ $_ = set $plain "AWS_ENDPOINT_URL" . }}{{ end }}
  {{- with $s3.credentials }}
    {{- include "shapecrawl.secretVariable" (list "AWS_ACCESS_KEY_ID" (dict "secret" .secret "key" .idKey)) }}
    {{- include "shapecrawl.secretVariable" (list "AWS_SECRET_ACCESS_KEY" (dict "secret" .secret "key" .secretKey)) }}
  {{- end }}
{{- end }}
{{- include "shapecrawl.secretVariable" (list "SHAPECRAWL_KAFKA_PASSWORD" $kafka.password) }}
{{- include "shapecrawl.secretVariable" (list "SHAPECRAWL_MONGO" $values.mongo.uri) }}
{{- range $name, $value := merge $plain $values.settings }}
  {{- include "shapecrawl.variable" (list $name $value) }}
{{- end }}
{{- end }}

{{/* The folders under /etc/shapecrawl: each one's Secret, and its files' keys. */}}
{{- define "shapecrawl.secretFolders" }}
{{- $values := (first .).Values }}
{{- $authorities := dict "kafka-ca" $values.kafka.ca "mongo-ca" $values.mongo.ca }}
{{- if has (last .) (list "fetcher" "watcher") }}{{ $_ := set $authorities "web-ca" $values.fetcher.ca }}{{ end }}
{{- range $folder, $source := $authorities }}
{{- if $source.secret }}
{{ $folder }}: {secret: {{ quote $source.secret }}, files: {ca.crt: {{ quote $source.key }}}}
{{- end }}
{{- end }}
{{- with $values.fetcher.credentials }}
{{- if and .secret (eq (last $) "fetcher") }}
logins: {secret: {{ quote .secret }}, files: {credentials.txt: {{ quote .key }}}}
{{- end }}
{{- end }}
{{- with $values.kafka.certificate }}
{{- if .secret }}
kafka-client: {secret: {{ quote .secret }}, files: {tls.crt: {{ quote .certKey }}, tls.key: {{ quote .keyKey }}}}
{{- end }}
{{- end }}
{{- with $values.mongo.certificate }}
{{- if .secret }}
mongo-client: {secret: {{ quote .secret }}, files: {client.pem: {{ quote .key }}}}
{{- end }}
{{- end }}
{{- end }}
