apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: hardened
spec:
  defaults:
    templates:
      podTemplate: hardened
      dataVolumeClaimTemplate: data
      logVolumeClaimTemplate: logs
  configuration:
    users:
      app/password: app
      app/networks/ip: "::/0"
      app/networks/host_regexp: _removed_
    profiles:
      default/max_rows_to_read: 50000
    settings:
      macros/awkward: "a & <b>\r\"é\""
  templates:
    podTemplates:
      - name: hardened
        spec:
          securityContext:
            fsGroup: 101
          containers:
            - name: clickhouse
              image: clickhouse/clickhouse-server:25.8
              securityContext:
                runAsNonRoot: true
                runAsUser: 101
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
    volumeClaimTemplates:
      - name: data
        spec: &small
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 100Mi}}
      - name: logs
        spec: *small
