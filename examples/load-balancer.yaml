# A LoadBalancer Service in place of the headless one, for clients outside Kubernetes.
apiVersion: v1
kind: Secret
metadata:
  name: exposed-passwords
stringData:
  app: change-me
---
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: exposed
spec:
  configuration:
    users:
      app/password:
        valueFrom:
          secretKeyRef:
            name: exposed-passwords
            key: app
      app/networks/ip: [10.0.0.0/8]
  defaults:
    templates:
      podTemplate: server
      dataVolumeClaimTemplate: data
      serviceTemplate: external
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
    serviceTemplates:
      - name: external
        generateName: clickhouse-{chi}
        spec:
          type: LoadBalancer
          loadBalancerSourceRanges: [10.0.0.0/8]
          ports:
            - name: http
              port: 8123
            - name: tcp
              port: 9000
