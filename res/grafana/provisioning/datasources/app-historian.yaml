# Grafana's own InfluxDB data source, pointed at the historian. Grafana fills in the two variables from its environment.
apiVersion: 1
datasources:
  - name: app-historian
    uid: app-historian
    type: influxdb
    access: proxy
    url: $HISTORIAN_URL
    jsonData:
      dbName: edgex
      httpMode: POST
      httpHeaderName1: Authorization
    secureJsonData:
      httpHeaderValue1: Bearer $HISTORIAN_TOKEN
