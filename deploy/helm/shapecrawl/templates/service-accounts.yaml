{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "shapecrawl.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
{{- if .Values.setup.enabled }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-weight" "-1" }}
{{- $_ := set $hook "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
---
# The job runs before the account above exists. Making that one a hook would replace it at each upgrade,
# which voids the tokens of the running pods.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "shapecrawl.metadata" (list . "setup") | nindent 2 }}
  annotations: {{ merge $hook .Values.serviceAccount.annotations | toJson }}
automountServiceAccountToken: false
{{- end }}
{{- end }}
