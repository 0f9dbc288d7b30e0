{{- if .Values.setup.enabled }}
# It runs before anything else of the release exists, so it may refer to none of it.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "shapecrawl.metadata" (list . "setup") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  activeDeadlineSeconds: {{ int64 .Values.setup.deadlineSeconds }}
  template:
    {{- include "shapecrawl.pod" (list . "setup") | nindent 4 }}
{{- end }}
