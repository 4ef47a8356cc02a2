# Changes the operator's configuration while it runs. Apply it in the operator's namespace.
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseOperatorConfiguration
metadata:
  name: teams
spec:
  watch:
    namespaces:
      # Each entry is a name, or a pattern that matches a whole name.
      include: [analytics, team-.*]
      exclude: [team-sandbox]
  label:
    # Keeps Argo CD from taking the operator's objects for its own.
    exclude: [argocd.argoproj.io/instance]
