# Server settings, query settings and a file of XML.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: tuned
spec:
  configuration:
    # Server settings. A slash, or a nested map, stands for a nested element.
    settings:
      max_concurrent_queries: 200
      logger/level: information
      merge_tree:
        parts_to_throw_insert: 600
    # Query settings belong in a profile.
    profiles:
      default/max_threads: 8
    # Attributes need a file.
    files:
      config.d/no-trace-log.xml: |
        <clickhouse>
          <trace_log remove="1"/>
        </clickhouse>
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
