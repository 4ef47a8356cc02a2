# A template holds the image and the volume, so that each installation states only its layout.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallationTemplate
metadata:
  name: standard
spec:
  defaults:
    templates:
      podTemplate: server
      dataVolumeClaimTemplate: data
  templates:
    podTemplates:
      - name: server
        spec:
          containers:
            - name: clickhouse
              image: clickhouse/clickhouse-server:25.8.16.34
    volumeClaimTemplates:
      - name: data
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 10Gi
---
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: from-template
spec:
  useTemplates:
    - name: standard
  configuration:
    clusters:
      - name: main
        layout:
          shardsCount: 2
