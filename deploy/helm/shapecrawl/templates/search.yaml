apiVersion: v1
kind: Service
metadata:
  {{- include "shapecrawl.metadata" (list . "search") | nindent 2 }}
spec:
  type: {{ .Values.search.service.type }}
  # An uploaded example lives in the memory of the pod that took it.
  sessionAffinity: ClientIP
  selector:
    {{- include "shapecrawl.selector" (list . "search") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.search.service.port }}, targetPort: http}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "shapecrawl.metadata" (list $ "search") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "shapecrawl.name" $ }}-search
                port: {name: http}
{{- end }}
{{- end }}
