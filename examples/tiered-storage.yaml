# A second volume for old parts. Tables opt in with SETTINGS storage_policy = 'tiered'.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: tiered
spec:
  configuration:
    settings:
      storage_configuration/disks/cold/path: /var/lib/clickhouse-cold/
      # Elements are written in the order of their names, and ClickHouse fills the first volume first.
      storage_configuration/policies/tiered/volumes/tier1/disk: default
      storage_configuration/policies/tiered/volumes/tier2/disk: cold
  defaults:
    templates:
      podTemplate: server
      dataVolumeClaimTemplate: data
    storageManagement:
      # The volumes outlive the installation.
      reclaimPolicy: Retain
  templates:
    podTemplates:
      - name: server
        spec:
          containers:
            - name: clickhouse
              image: clickhouse/clickhouse-server:25.8.16.34
              volumeMounts:
                - name: cold
                  mountPath: /var/lib/clickhouse-cold
          securityContext:
            # Lets the image's user write to the second volume.
            fsGroup: 101
    volumeClaimTemplates:
      - name: data
        spec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 10Gi
      - name: cold
        spec:
          storageClassName: slow
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 100Gi
