{{- define "shapecrawl.claim" -}}
accessModes: [{{ .accessMode }}]
{{- with .storageClass }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests: {storage: {{ quote .size }}}
{{- end }}

{{/* The drain (the longer timeout and 5 s), a last commit, and 15 s to close; at least 50 s. */}}
{{- define "shapecrawl.graceSeconds" -}}
{{- $work := maxf (.SHAPECRAWL_FETCH_TIMEOUT | default 30) (.SHAPECRAWL_WORK_TIMEOUT | default 30) -}}
{{- addf $work 5 (.SHAPECRAWL_SESSION_TIMEOUT | default 10) 15 | ceil | int | max 50 -}}
{{- end }}

{{/* The pod template of a service or of the job. Takes the root and a component. */}}
{{- define "shapecrawl.pod" -}}
{{- $pod := include "shapecrawl.uncheckedPod" . -}}
{{- include "shapecrawl.checkExtras" (list (last .) (fromYaml $pod)) -}}
{{- $pod -}}
{{- end }}

{{- define "shapecrawl.uncheckedPod" -}}
{{- $root := first . -}}
{{- $component := last . -}}
{{- $values := $root.Values -}}
{{- $own := get $values $component -}}
{{- $folders := include "shapecrawl.secretFolders" . | fromYaml -}}
{{- $loadsModels := include "shapecrawl.loadsModels" . -}}
metadata:
  labels:
    {{- $labels := include "shapecrawl.labels" . | fromYaml }}
    {{- merge $labels ($own.podLabels | default $values.pods.podLabels) | toYaml | nindent 4 }}
  {{- with $own.podAnnotations | default $values.pods.podAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  automountServiceAccountToken: false
  # A Service named shapecrawl-kafka would otherwise set SHAPECRAWL_KAFKA_* variables.
  enableServiceLinks: false
  terminationGracePeriodSeconds: {{ include "shapecrawl.graceSeconds" $values.settings }}
  {{- with include "shapecrawl.serviceAccount" . }}
  serviceAccountName: {{ quote . }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}
  {{- with get $own $field | default (get $values.pods $field) }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    {{- with $values.pods.user }}
    runAsUser: {{ int64 . }}
    runAsGroup: {{ int64 . }}
    fsGroup: {{ int64 . }}
    fsGroupChangePolicy: OnRootMismatch
    {{- end }}
  {{- if eq $component "setup" }}
  restartPolicy: Never
  {{- else if $values.pods.spreadOver }}
  topologySpreadConstraints:
    {{- range $values.pods.spreadOver }}
    - topologyKey: {{ quote . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "shapecrawl.selector" (list $root $component) | nindent 10 }}
    {{- end }}
  {{- end }}
  {{- if eq $component "fetcher" }}
  # Otherwise most hosts are first looked up under each of the cluster's search domains.
  dnsConfig:
    options: [{name: ndots, value: "1"}]
  {{- end }}
  {{- with (include "shapecrawl.extras" (append . "sidecars") | fromJson).items }}
  # As init containers that keep running, they start first, outlast the drain, and let the job end.
  initContainers:
    {{- range . }}
    - {{ set . "restartPolicy" "Always" | toJson }}
    {{- end }}
  {{- end }}
  containers:
    - name: {{ $component }}
      image: {{ include "shapecrawl.image" . | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      {{- if eq $component "setup" }}
      args: [setup{{ if not $own.createTopics }}, --no-topics{{ end }}]
      {{- else }}
      args: [run, {{ $component }}]
      ports:
        - {name: metrics, containerPort: 9100}
        {{- if eq $component "search" }}
        - {name: http, containerPort: 8000}
        {{- end }}
      # /healthz follows the service's own loop, so an outage of Kafka or MongoDB restarts nothing.
      startupProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 2
        timeoutSeconds: 2
        {{- /* An hour where a first start downloads models. */}}
        failureThreshold: {{ if $loadsModels }}1800{{ else }}90{{ end }}
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 20
        timeoutSeconds: 10
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 5
        timeoutSeconds: 5
        failureThreshold: 3
      {{- end }}
      {{- if eq $component "search" }}
      # Requests keep coming until every node has heard that the pod is going.
      lifecycle:
        preStop:
          sleep: {seconds: 5}
      {{- end }}
      env:
        {{- include "shapecrawl.environment" . | trim | nindent 8 }}
        {{- with include "shapecrawl.extraLines" (append . "extraEnv") }}{{ trim . | nindent 8 }}{{ end }}
      {{- with (include "shapecrawl.extras" (append . "extraEnvFrom") | fromJson).items }}
      envFrom: {{ toJson . }}
      {{- end }}
      resources: {{ include "shapecrawl.resources" . }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $own.volume }}
        - {name: data, mountPath: /data}
        {{- end }}
        {{- if $loadsModels }}
        - {name: cache, mountPath: /cache}
        {{- if $values.embedder.modelsClaim }}
        - {name: models, mountPath: /models, readOnly: true}
        {{- end }}
        {{- end }}
        {{- range $folder, $_ := $folders }}
        - {name: {{ $folder }}, mountPath: /etc/shapecrawl/{{ $folder }}, readOnly: true}
        {{- end }}
        {{- with include "shapecrawl.extraLines" (append . "extraVolumeMounts") }}{{ trim . | nindent 8 }}{{ end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- with include "shapecrawl.extraLines" (append . "extraVolumes") }}{{ trim . | nindent 4 }}{{ end }}
    {{- with $own.volume }}
    - name: data
      {{- if .perPod }}
      ephemeral:
        volumeClaimTemplate:
          spec:
            {{- include "shapecrawl.claim" . | nindent 12 }}
      {{- else }}
      persistentVolumeClaim:
        claimName: {{ .existingClaim | default (printf "%s-%s" (include "shapecrawl.name" $root) $component) | quote }}
      {{- end }}
    {{- end }}
    {{- if $loadsModels }}
    {{- with $values.embedder.cache }}
    - name: cache
      {{- if or .shared .existingClaim }}
      persistentVolumeClaim:
        claimName: {{ .existingClaim | default (printf "%s-embedder-cache" (include "shapecrawl.name" $root)) | quote }}
      {{- else }}
      emptyDir: {sizeLimit: {{ quote .size }}}
      {{- end }}
    {{- end }}
    {{- with $values.embedder.modelsClaim }}
    - name: models
      persistentVolumeClaim: {claimName: {{ quote . }}, readOnly: true}
    {{- end }}
    {{- end }}
    {{- range $folder, $source := $folders }}
    - name: {{ $folder }}
      secret:
        secretName: {{ quote $source.secret }}
        items:
          {{- range $file, $key := $source.files }}
          - {key: {{ quote $key }}, path: {{ $file }}}
          {{- end }}
    {{- end }}
{{- end }}
