# Named shards of different sizes: the larger takes three quarters of distributed inserts.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: weighted
spec:
  configuration:
    clusters:
      - name: main
        layout:
          shards:
            - name: small
              weight: 1
            - name: large
              weight: 3
              templates:
                dataVolumeClaimTemplate: data-large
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
      - name: data-large
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 30Gi
