# Users with passwords from a Secret, a profile, a quota and grants.
# Editing the Secret changes a password without a restart.
apiVersion: v1
kind: Secret
metadata:
  name: team-passwords
stringData:
  ingest: change-me
  analyst: change-me-too
---
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: team
spec:
  configuration:
    users:
      ingest/password:
        valueFrom:
          secretKeyRef:
            name: team-passwords
            key: ingest
      ingest/networks/ip: [10.0.0.0/8]
      ingest/grants/query:
        - GRANT INSERT ON events.*
      analyst/password:
        valueFrom:
          secretKeyRef:
            name: team-passwords
            key: analyst
      analyst/networks/ip: [10.0.0.0/8]
      analyst/profile: reporting
      analyst/quota: hourly
      analyst/grants/query:
        - GRANT SELECT ON events.*
    profiles:
      reporting/readonly: 2
      reporting/max_execution_time: 60
    quotas:
      hourly/interval/duration: 3600
      hourly/interval/queries: 1000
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
