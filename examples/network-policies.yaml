# Keeps the quickstart's replication and Keeper ports to those who need them. For another
# installation, change the names quickstart and keeper, and the operator's namespace kube-system.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: chi-quickstart
spec:
  podSelector:
    matchLabels: {clickhouse.altinity.com/chi: quickstart}
  policyTypes: [Ingress]
  ingress:
    # Every port, for its own hosts and the operator.
    - from:
        - podSelector:
            matchLabels: {clickhouse.altinity.com/chi: quickstart}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {app.kubernetes.io/name: hearth}
    # Clients, from anywhere. Add any further port that you open, such as a sidecar's.
    - ports: [{port: http}, {port: https}, {port: tcp}, {port: secureclient}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: chk-keeper
spec:
  podSelector:
    matchLabels: {clickhouse-keeper.altinity.com/chk: keeper}
  policyTypes: [Ingress]
  ingress:
    # Every port, Raft's included, for its own members.
    - from:
        - podSelector:
            matchLabels: {clickhouse-keeper.altinity.com/chk: keeper}
    # The client ports, for the operator and each installation that refers to this Keeper.
    - from:
        - podSelector:
            matchExpressions: [{key: clickhouse.altinity.com/chi, operator: In, values: [quickstart]}]
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {app.kubernetes.io/name: hearth}
      ports: [{port: zk}, {port: zk-secure}]
