# Two shards of two replicas each, coordinated by the Keeper in keeper.yaml.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: quickstart
spec:
  configuration:
    zookeeper:
      keeper:
        name: keeper
    clusters:
      - name: main
        layout:
          shardsCount: 2
          replicasCount: 2
    users:
      demo/password:
        valueFrom:
          secretKeyRef:
            name: quickstart-users
            key: demo
      demo/networks/ip: ["0.0.0.0/0", "::/0"]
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
              storage: 1Gi
