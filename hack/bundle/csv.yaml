# What the chart cannot tell. The program beside this file adds the rest.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Seamless Upgrades
    categories: Database,Big Data
    description: Runs ClickHouse and ClickHouse Keeper through Altinity's API
    repository: https://github.com/hearth-operator/hearth
    alm-examples: |
      [
        {"apiVersion": "clickhouse.altinity.com/v1", "kind": "ClickHouseInstallation", "metadata": {"name": "example"},
         "spec": {"configuration": {"clusters": [{"name": "main"}]}}},
        {"apiVersion": "clickhouse-keeper.altinity.com/v1", "kind": "ClickHouseKeeperInstallation", "metadata": {"name": "example"},
         "spec": {"configuration": {"clusters": [{"name": "main", "layout": {"replicasCount": 3}}]}}},
        {"apiVersion": "clickhouse.altinity.com/v1", "kind": "ClickHouseInstallationTemplate", "metadata": {"name": "example"},
         "spec": {"configuration": {"settings": {"logger/level": "information"}}}},
        {"apiVersion": "clickhouse.altinity.com/v1", "kind": "ClickHouseOperatorConfiguration", "metadata": {"name": "example"},
         "spec": {"logger": {"v": "1"}}},
        {"apiVersion": "hearth-operator.github.io/v1", "kind": "ClickHouseBackup", "metadata": {"name": "example"},
         "spec": {"installation": "example", "s3": {"endpoint": "https://s3.example.com", "bucket": "backups", "credentialsSecret": {"name": "s3"}}}},
        {"apiVersion": "hearth-operator.github.io/v1", "kind": "ClickHouseBackupSchedule", "metadata": {"name": "example"},
         "spec": {"installation": "example", "schedule": "0 3 * * *", "keep": {"last": 7},
                  "s3": {"endpoint": "https://s3.example.com", "bucket": "backups", "credentialsSecret": {"name": "s3"}}}},
        {"apiVersion": "hearth-operator.github.io/v1", "kind": "ClickHouseRestore", "metadata": {"name": "example"},
         "spec": {"installation": "example", "backup": "example"}}
      ]
spec:
  displayName: Hearth
  description: |
    Hearth is an operator for ClickHouse and ClickHouse Keeper. It serves the API of Altinity's operator, so the two
    cannot be installed through OLM in the same cluster.
  keywords: [clickhouse, keeper, database]
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: Hearth
  links:
    - name: Source
      url: https://github.com/hearth-operator/hearth
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: true}
    - {type: MultiNamespace, supported: true}
    - {type: AllNamespaces, supported: true}
