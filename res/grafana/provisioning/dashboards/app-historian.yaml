apiVersion: 1
providers:
  - name: app-historian
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
