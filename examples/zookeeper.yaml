# Replicas coordinated by a ZooKeeper or Keeper that Hearth does not manage.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: external
spec:
  configuration:
    zookeeper:
      nodes:
        - host: zookeeper-0.zookeeper.infra
        - host: zookeeper-1.zookeeper.infra
        - host: zookeeper-2.zookeeper.infra
      session_timeout_ms: 30000
    clusters:
      - name: main
        # Distributed queries then run as the user who sent them.
        secret:
          auto: "yes"
        layout:
          replicasCount: 2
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
