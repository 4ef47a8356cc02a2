apiVersion: v2
name: hearth
description: A Kubernetes operator for ClickHouse and ClickHouse Keeper that serves Altinity's API
type: application
version: 0.1.0
appVersion: 0.1.0
home: https://github.com/hearth-operator/hearth
keywords: [clickhouse, keeper, operator]
annotations:
  licenses: Apache-2.0
