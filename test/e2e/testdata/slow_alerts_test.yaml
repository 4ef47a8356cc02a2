# Alerts that wait a day are tested by the hour.
rule_files: [../../../charts/hearth/files/alerts.yaml]
evaluation_interval: 1h
tests:
  - name: held
    interval: 1h
    input_series:
      - {series: 'hearth_installation_restart_held{kind="chi", installation="ns/bad"}', values: 1x26}
      - {series: 'hearth_installation_restart_held{kind="chi", installation="ns/good"}', values: 0x26}
    alert_rule_test:
      - {alertname: HearthRestartHeld, eval_time: 23h}
      - alertname: HearthRestartHeld
        eval_time: 25h
        exp_alerts:
          - exp_labels: {kind: chi, installation: ns/bad, severity: info}
            exp_annotations: {summary: "chi ns/bad has a held restart. Change spec.taskID to let it go out."}
