# A Prometheus rule file. No rule relies on the label namespace, which Prometheus may rename.
groups:
  - name: hearth
    rules:
      - alert: HearthNoLeader
        expr: absent(leader_election_master_status == 1 and on (job, instance) hearth_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Hearth operator leads, so nothing is reconciled and no server is scraped.
      - alert: HearthInstallationStalled
        expr: max by (kind, installation) (hearth_installation_stalled) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.installation }} needs a person. Its status.waits says why."
      - alert: HearthInstallationNotReady
        expr: >-
          max by (kind, installation) (hearth_installation_ready) == 0
          unless on (kind, installation) (hearth_installation_stopped + hearth_installation_suspended + hearth_installation_stalled) > 0
          unless on (kind, installation) delta(hearth_installation_hosts_completed[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.installation }} is not ready and makes no progress. Its status.waits says why."
      - alert: HearthRestartHeld
        expr: max by (kind, installation) (hearth_installation_restart_held) == 1
        for: 24h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.installation }} has a held restart. Change spec.taskID to let it go out."
      - alert: HearthBackupOverdue
        expr: time() > max by (installation, schedule) (hearth_backup_overdue_timestamp_seconds)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The last good backup of {{ $labels.installation }} is two runs of schedule {{ $labels.schedule }} old."
      - alert: HearthBackupFailed
        expr: max by (installation) (hearth_backup_last_failed) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The last backup of {{ $labels.installation }} failed. Its status.message says why."
  - name: clickhouse
    rules:
      - alert: ClickHouseServerDown
        expr: min by (chi, hostname) (chi_clickhouse_metric_fetch_errors) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.hostname }} does not answer the operator."
      - alert: ClickHouseMetricsIncomplete
        expr: >-
          max by (chi, hostname, fetch_type) (chi_clickhouse_metric_fetch_errors) == 1
          and on (hostname) chi_clickhouse_metric_fetch_errors == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hostname }} answers, but the fetch {{ $labels.fetch_type }} fails or is too slow."
      - alert: ClickHouseReplicaReadOnly
        expr: max by (chi, hostname) (chi_clickhouse_metric_ReadonlyReplica) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.hostname }} has replicated tables that take no writes. Check its Keeper."
      - alert: ClickHouseReplicationLag
        expr: max by (chi, hostname) (chi_clickhouse_metric_ReplicasMaxAbsoluteDelay) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hostname }} is over five minutes behind its replicas."
      - alert: ClickHouseTooManyParts
        expr: max by (chi, hostname) (chi_clickhouse_metric_MaxPartCountForPartition) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hostname }} has a partition of over 300 parts. Merges are not keeping up with inserts."
      - alert: ClickHouseDiskFilling
        expr: min by (chi, hostname, disk) (chi_clickhouse_metric_DiskFreeBytes / chi_clickhouse_metric_DiskTotalBytes) < 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Disk {{ $labels.disk }} of {{ $labels.hostname }} is over 90% full."
      - alert: ClickHouseBrokenParts
        expr: sum by (chi, hostname, database, table) (chi_clickhouse_metric_DetachedParts{reason=~"broken.*"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hostname }} has detached broken parts of {{ $labels.database }}.{{ $labels.table }}."
  - name: clickhouse-keeper
    rules:
      - alert: KeeperMemberDown
        expr: max by (chk, hostname) (chk_keeper_fetch_errors) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hostname }} does not answer the operator."
      - alert: KeeperNoLeader
        expr: >-
          count by (installation) (
            hearth_host_state{kind="chk"} and on (hostname) chk_keeper_fetch_errors
          ) unless on (installation) (hearth_host_state{kind="chk"} and on (hostname) chk_keeper_is_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Keeper {{ $labels.installation }} has no leader, so replicated tables take no writes."
