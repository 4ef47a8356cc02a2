# One replica of each shard in each of two zones, and never two servers on a node.
# Needs quickstart/keeper.yaml.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: zoned
spec:
  configuration:
    zookeeper:
      keeper:
        name: keeper
    clusters:
      - name: main
        layout:
          shardsCount: 2
          replicas:
            - templates:
                podTemplate: zone-a
            - templates:
                podTemplate: zone-b
  defaults:
    templates:
      dataVolumeClaimTemplate: data
  templates:
    podTemplates:
      - name: zone-a
        zone:
          values: [eu-west-1a]
        podDistribution:
          - type: ClickHouseAntiAffinity
        spec:
          containers:
            - name: clickhouse
              image: clickhouse/clickhouse-server:25.8.16.34
      - name: zone-b
        zone:
          values: [eu-west-1b]
        podDistribution:
          - type: ClickHouseAntiAffinity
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
