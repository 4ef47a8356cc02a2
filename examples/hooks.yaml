# SQL that runs on each host before it is shut down. Changing taskID starts a new pass.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: hooked
spec:
  taskID: first
  reconcile:
    host:
      hooks:
        pre:
          - events: [HostShutdown]
            sql:
              queries:
                - SYSTEM FLUSH LOGS
            failurePolicy: Ignore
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
