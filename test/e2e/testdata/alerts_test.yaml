# For promtool. Each alert is silent before its time, and then fires for the one faulty subject.
rule_files: [../../../charts/hearth/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a standby, and another program's leader, are no leader
    interval: 1m
    input_series:
      - {series: 'hearth_build_info{job="h", instance="a"}', values: 1x60}
      - {series: 'leader_election_master_status{job="h", instance="a"}', values: 1x9 0x50}
      - {series: 'leader_election_master_status{job="other", instance="b"}', values: 1x60}
    alert_rule_test:
      - {alertname: HearthNoLeader, eval_time: 9m}
      - alertname: HearthNoLeader
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Hearth operator leads, so nothing is reconciled and no server is scraped."}
  - name: stalled
    interval: 1m
    input_series:
      - {series: 'hearth_installation_stalled{kind="chi", installation="ns/bad"}', values: 1x60}
      - {series: 'hearth_installation_stalled{kind="chi", installation="ns/good"}', values: 0x60}
    alert_rule_test:
      - {alertname: HearthInstallationStalled, eval_time: 4m}
      - alertname: HearthInstallationStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: {kind: chi, installation: ns/bad, severity: critical}
            exp_annotations: {summary: "chi ns/bad needs a person. Its status.waits says why."}
  - name: not ready, unless that is meant, reported otherwise or a rollout moves on
    interval: 1m
    input_series:
      - {series: 'hearth_installation_ready{kind="chi", installation="ns/bad"}', values: 0x60}
      - {series: 'hearth_installation_stopped{kind="chi", installation="ns/bad"}', values: 0x60}
      - {series: 'hearth_installation_suspended{kind="chi", installation="ns/bad"}', values: 0x60}
      - {series: 'hearth_installation_stalled{kind="chi", installation="ns/bad"}', values: 0x60}
      - {series: 'hearth_installation_hosts_completed{kind="chi", installation="ns/bad"}', values: 1x60}
      - {series: 'hearth_installation_ready{kind="chi", installation="ns/good"}', values: 1x60}
      - {series: 'hearth_installation_stopped{kind="chi", installation="ns/good"}', values: 0x60}
      - {series: 'hearth_installation_suspended{kind="chi", installation="ns/good"}', values: 0x60}
      - {series: 'hearth_installation_stalled{kind="chi", installation="ns/good"}', values: 0x60}
      - {series: 'hearth_installation_hosts_completed{kind="chi", installation="ns/good"}', values: 1x60}
      - {series: 'hearth_installation_ready{kind="chi", installation="ns/stopped"}', values: 0x60}
      - {series: 'hearth_installation_stopped{kind="chi", installation="ns/stopped"}', values: 1x60}
      - {series: 'hearth_installation_suspended{kind="chi", installation="ns/stopped"}', values: 0x60}
      - {series: 'hearth_installation_stalled{kind="chi", installation="ns/stopped"}', values: 0x60}
      - {series: 'hearth_installation_hosts_completed{kind="chi", installation="ns/stopped"}', values: 1x60}
      - {series: 'hearth_installation_ready{kind="chi", installation="ns/suspended"}', values: 0x60}
      - {series: 'hearth_installation_stopped{kind="chi", installation="ns/suspended"}', values: 0x60}
      - {series: 'hearth_installation_suspended{kind="chi", installation="ns/suspended"}', values: 1x60}
      - {series: 'hearth_installation_stalled{kind="chi", installation="ns/suspended"}', values: 0x60}
      - {series: 'hearth_installation_hosts_completed{kind="chi", installation="ns/suspended"}', values: 1x60}
      - {series: 'hearth_installation_ready{kind="chi", installation="ns/stalled"}', values: 0x60}
      - {series: 'hearth_installation_stopped{kind="chi", installation="ns/stalled"}', values: 0x60}
      - {series: 'hearth_installation_suspended{kind="chi", installation="ns/stalled"}', values: 0x60}
      - {series: 'hearth_installation_stalled{kind="chi", installation="ns/stalled"}', values: 1x60}
      - {series: 'hearth_installation_hosts_completed{kind="chi", installation="ns/stalled"}', values: 1x60}
      - {series: 'hearth_installation_ready{kind="chi", installation="ns/rolling"}', values: 0x60}
      - {series: 'hearth_installation_stopped{kind="chi", installation="ns/rolling"}', values: 0x60}
      - {series: 'hearth_installation_suspended{kind="chi", installation="ns/rolling"}', values: 0x60}
      - {series: 'hearth_installation_stalled{kind="chi", installation="ns/rolling"}', values: 0x60}
      - {series: 'hearth_installation_hosts_completed{kind="chi", installation="ns/rolling"}', values: 0+1x60}
    alert_rule_test:
      - {alertname: HearthInstallationNotReady, eval_time: 14m}
      - alertname: HearthInstallationNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {kind: chi, installation: ns/bad, severity: warning}
            exp_annotations: {summary: "chi ns/bad is not ready and makes no progress. Its status.waits says why."}
  - name: a silent server is told from one that answers in part
    interval: 1m
    input_series:
      - {series: 'chi_clickhouse_metric_fetch_errors{chi="db", hostname="bad", fetch_type="system.metrics"}', values: 1x60}
      - {series: 'chi_clickhouse_metric_fetch_errors{chi="db", hostname="bad", fetch_type="system parts"}', values: 1x60}
      - {series: 'chi_clickhouse_metric_fetch_errors{chi="db", hostname="partly", fetch_type="system.metrics"}', values: 0x60}
      - {series: 'chi_clickhouse_metric_fetch_errors{chi="db", hostname="partly", fetch_type="system parts"}', values: 1x60}
      - {series: 'chi_clickhouse_metric_fetch_errors{chi="db", hostname="good", fetch_type="system.metrics"}', values: 0x60}
      - {series: 'chi_clickhouse_metric_fetch_errors{chi="db", hostname="good", fetch_type="system parts"}', values: 0x60}
    alert_rule_test:
      - {alertname: ClickHouseServerDown, eval_time: 4m}
      - alertname: ClickHouseServerDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {chi: db, hostname: bad, severity: critical}
            exp_annotations: {summary: "bad does not answer the operator."}
      - {alertname: ClickHouseMetricsIncomplete, eval_time: 14m}
      - alertname: ClickHouseMetricsIncomplete
        eval_time: 16m
        exp_alerts:
          - exp_labels: {chi: db, hostname: partly, fetch_type: system parts, severity: warning}
            exp_annotations: {summary: "partly answers, but the fetch system parts fails or is too slow."}
  - name: replication and parts
    interval: 1m
    input_series:
      - {series: 'chi_clickhouse_metric_ReadonlyReplica{chi="db", hostname="bad"}', values: 2x60}
      - {series: 'chi_clickhouse_metric_ReadonlyReplica{chi="db", hostname="good"}', values: 0x60}
      - {series: 'chi_clickhouse_metric_ReplicasMaxAbsoluteDelay{chi="db", hostname="bad"}', values: 301x60}
      - {series: 'chi_clickhouse_metric_ReplicasMaxAbsoluteDelay{chi="db", hostname="good"}', values: 300x60}
      - {series: 'chi_clickhouse_metric_MaxPartCountForPartition{chi="db", hostname="bad"}', values: 301x60}
      - {series: 'chi_clickhouse_metric_MaxPartCountForPartition{chi="db", hostname="good"}', values: 300x60}
    alert_rule_test:
      - {alertname: ClickHouseReplicaReadOnly, eval_time: 4m}
      - alertname: ClickHouseReplicaReadOnly
        eval_time: 6m
        exp_alerts:
          - exp_labels: {chi: db, hostname: bad, severity: critical}
            exp_annotations: {summary: "bad has replicated tables that take no writes. Check its Keeper."}
      - {alertname: ClickHouseReplicationLag, eval_time: 9m}
      - alertname: ClickHouseReplicationLag
        eval_time: 11m
        exp_alerts:
          - exp_labels: {chi: db, hostname: bad, severity: warning}
            exp_annotations: {summary: "bad is over five minutes behind its replicas."}
      - {alertname: ClickHouseTooManyParts, eval_time: 14m}
      - alertname: ClickHouseTooManyParts
        eval_time: 16m
        exp_alerts:
          - exp_labels: {chi: db, hostname: bad, severity: warning}
            exp_annotations: {summary: "bad has a partition of over 300 parts. Merges are not keeping up with inserts."}
  - name: disks
    interval: 1m
    input_series:
      - {series: 'chi_clickhouse_metric_DiskFreeBytes{chi="db", hostname="bad", disk="default"}', values: 9x60}
      - {series: 'chi_clickhouse_metric_DiskTotalBytes{chi="db", hostname="bad", disk="default"}', values: 100x60}
      - {series: 'chi_clickhouse_metric_DiskFreeBytes{chi="db", hostname="good", disk="default"}', values: 11x60}
      - {series: 'chi_clickhouse_metric_DiskTotalBytes{chi="db", hostname="good", disk="default"}', values: 100x60}
      - {series: 'chi_clickhouse_metric_DetachedParts{chi="db", hostname="bad", database="d", table="t", reason="broken-on-start"}', values: 1x60}
      - {series: 'chi_clickhouse_metric_DetachedParts{chi="db", hostname="good", database="d", table="t", reason="detached_by_user"}', values: 1x60}
    alert_rule_test:
      - {alertname: ClickHouseDiskFilling, eval_time: 9m}
      - alertname: ClickHouseDiskFilling
        eval_time: 11m
        exp_alerts:
          - exp_labels: {chi: db, hostname: bad, disk: default, severity: critical}
            exp_annotations: {summary: "Disk default of bad is over 90% full."}
      - {alertname: ClickHouseBrokenParts, eval_time: 14m}
      - alertname: ClickHouseBrokenParts
        eval_time: 16m
        exp_alerts:
          - exp_labels: {chi: db, hostname: bad, database: d, table: t, severity: warning}
            exp_annotations: {summary: "bad has detached broken parts of d.t."}
  - name: a stopped Keeper needs no leader
    interval: 1m
    input_series:
      - {series: 'hearth_host_state{kind="chk", installation="ns/bad", hostname="bad-0"}', values: 1x60}
      - {series: 'chk_keeper_fetch_errors{chk="bad", hostname="bad-0"}', values: 1x60}
      - {series: 'hearth_host_state{kind="chk", installation="ns/bad", hostname="bad-1"}', values: 1x60}
      - {series: 'chk_keeper_fetch_errors{chk="bad", hostname="bad-1"}', values: 0x60}
      - {series: 'chk_keeper_is_leader{chk="bad", hostname="bad-1"}', values: 0x60}
      - {series: 'hearth_host_state{kind="chk", installation="ns/good", hostname="good-0"}', values: 1x60}
      - {series: 'chk_keeper_fetch_errors{chk="good", hostname="good-0"}', values: 0x60}
      - {series: 'chk_keeper_is_leader{chk="good", hostname="good-0"}', values: 1x60}
      - {series: 'hearth_host_state{kind="chk", installation="ns/good", hostname="good-1"}', values: 1x60}
      - {series: 'chk_keeper_fetch_errors{chk="good", hostname="good-1"}', values: 0x60}
      - {series: 'chk_keeper_is_leader{chk="good", hostname="good-1"}', values: 0x60}
      - {series: 'hearth_host_state{kind="chk", installation="ns/stopped", hostname="stopped-0"}', values: 1x60}
    alert_rule_test:
      - {alertname: KeeperMemberDown, eval_time: 4m}
      - alertname: KeeperMemberDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {chk: bad, hostname: bad-0, severity: warning}
            exp_annotations: {summary: "bad-0 does not answer the operator."}
      - {alertname: KeeperNoLeader, eval_time: 1m}
      - alertname: KeeperNoLeader
        eval_time: 3m
        exp_alerts:
          - exp_labels: {installation: ns/bad, severity: critical}
            exp_annotations: {summary: "Keeper ns/bad has no leader, so replicated tables take no writes."}
  - name: backup overdue
    interval: 1m
    input_series:
      - {series: 'hearth_backup_overdue_timestamp_seconds{installation="ns/bad", schedule="nightly"}', values: 600x60}
      - {series: 'hearth_backup_overdue_timestamp_seconds{installation="ns/good", schedule="nightly"}', values: 600+60x60}
    alert_rule_test:
      - {alertname: HearthBackupOverdue, eval_time: 24m}
      - alertname: HearthBackupOverdue
        eval_time: 27m
        exp_alerts:
          - exp_labels: {installation: ns/bad, schedule: nightly, severity: critical}
            exp_annotations: {summary: "The last good backup of ns/bad is two runs of schedule nightly old."}
  - name: backup failed
    interval: 1m
    input_series:
      - {series: 'hearth_backup_last_failed{installation="ns/bad"}', values: 1x60}
      - {series: 'hearth_backup_last_failed{installation="ns/good"}', values: 0x60}
    alert_rule_test:
      - {alertname: HearthBackupFailed, eval_time: 4m}
      - alertname: HearthBackupFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {installation: ns/bad, severity: warning}
            exp_annotations: {summary: "The last backup of ns/bad failed. Its status.message says why."}
