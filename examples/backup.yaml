# A backup of the quickstart every night: a full one, then six that store only what is new.
apiVersion: v1
kind: Secret
metadata:
  name: s3
stringData:
  AWS_ACCESS_KEY_ID: change-me
  AWS_SECRET_ACCESS_KEY: change-me-too
---
apiVersion: hearth-operator.github.io/v1
kind: ClickHouseBackupSchedule
metadata:
  name: nightly
spec:
  installation: quickstart
  schedule: "0 3 * * *"
  timeZone: Europe/Berlin
  incrementals: 6
  keep:
    age: 30d
  s3:
    endpoint: https://s3.eu-west-1.amazonaws.com
    bucket: my-backups
    prefix: quickstart
    credentialsSecret:
      name: s3
