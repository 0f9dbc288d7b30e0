apiVersion: 1
providers:
  - name: shapecrawl
    type: file
    options:
      path: /etc/grafana/dashboards
