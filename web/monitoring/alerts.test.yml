# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 5m

tests:
  - name: a critical finding alerts until it clears; milder and simulated ones never do
    interval: 5m
    input_series:
      - series: fleetbw_gpu_finding{UUID="GPU-a", gpu="3", hostname="n1", source="measured", code="pcie_width", severity="critical"}
        values: 1 1 stale
      - series: fleetbw_gpu_finding{UUID="GPU-b", gpu="0", hostname="n1", source="measured", code="ecc_off", severity="warning"}
        values: 1 1 1
      - series: fleetbw_gpu_finding{UUID="GPU-c", gpu="0", hostname="sim1", source="simulated", code="pcie_gen", severity="critical"}
        values: 1 1 1
    alert_rule_test:
      - eval_time: 5m
        alertname: FleetbwGpuCritical
        exp_alerts:
          - exp_labels: {UUID: GPU-a, gpu: "3", hostname: n1, source: measured, code: pcie_width, severity: critical}
            exp_annotations:
              summary: "GPU 3 of n1: pcie_width"
              description: "`fleetbw report --gpu GPU-a` gives the evidence and the remedy."
      - {eval_time: 10m, alertname: FleetbwGpuCritical, exp_alerts: []}

  - name: a silent node raises one alert, and another critical node the other
    interval: 5m
    input_series:
      - series: fleetbw_node_finding{hostname="n1", source="measured", code="node_silent", severity="critical"}
        values: 1 1
      - series: fleetbw_node_finding{hostname="n2", source="measured", code="gpu_missing", severity="critical"}
        values: 1 1
      - series: fleetbw_node_finding{hostname="n3", source="measured", code="not_measured", severity="unknown"}
        values: 1 1
      - series: fleetbw_node_finding{hostname="sim1", source="simulated", code="node_silent", severity="critical"}
        values: 1 1
    alert_rule_test:
      - eval_time: 5m
        alertname: FleetbwNodeSilent
        exp_alerts:
          - exp_labels: {hostname: n1, source: measured, code: node_silent, severity: critical}
            exp_annotations: {summary: n1 did not answer when it was last measured}
      - eval_time: 5m
        alertname: FleetbwNodeCritical
        exp_alerts:
          - exp_labels: {hostname: n2, source: measured, code: gpu_missing, severity: critical}
            exp_annotations:
              summary: "n2: gpu_missing"
              description: "`fleetbw report --hosts n2` gives the evidence and the remedy."

  - name: a warning alerts once it has stood for a day, and once for a node's GPUs
    interval: 5m
    input_series:
      - series: fleetbw_gpu_finding{job="f", gpu="0", hostname="n1", source="measured", code="ecc_off", severity="warning"}
        values: 1x300
      - series: fleetbw_gpu_finding{job="f", gpu="1", hostname="n1", source="measured", code="ecc_off", severity="warning"}
        values: 1x300
      - series: fleetbw_gpu_finding{job="f", gpu="0", hostname="n2", source="measured", code="memory_slow", severity="warning"}
        values: 1x200 stale _ 1x97
      - series: fleetbw_gpu_finding{job="f", gpu="0", hostname="sim1", source="simulated", code="ecc_off", severity="warning"}
        values: 1x300
      - series: fleetbw_node_finding{hostname="n3", source="measured", code="config_drift", severity="warning"}
        values: 1x300
    alert_rule_test:
      - {eval_time: 23h, alertname: FleetbwGpuWarningLasts, exp_alerts: []}
      - {eval_time: 23h, alertname: FleetbwNodeWarningLasts, exp_alerts: []}
      - eval_time: 24h30m
        alertname: FleetbwGpuWarningLasts
        exp_alerts:
          - exp_labels: {job: f, hostname: n1, code: ecc_off, severity: warning}
            exp_annotations:
              summary: n1 has had ecc_off for a day, on 2 of its GPUs
              description: "`fleetbw report --hosts n1` gives the evidence and the remedy."
      - eval_time: 24h30m
        alertname: FleetbwNodeWarningLasts
        exp_alerts:
          - exp_labels: {hostname: n3, source: measured, code: config_drift, severity: warning}
            exp_annotations:
              summary: n3 has had config_drift for a day
              description: "`fleetbw report --hosts n3` gives the evidence and the remedy."

  - name: data goes stale after 14 days (1209600 s), and the test's clock starts at 0
    interval: 5m
    input_series:
      - series: fleetbw_node_measured_timestamp_seconds{job="fleetbw", hostname="n1", source="measured"}
        values: -1202400+0x60
      - series: fleetbw_node_measured_timestamp_seconds{job="fleetbw", hostname="n2", source="measured"}
        values: 0+0x60
      - series: fleetbw_node_measured_timestamp_seconds{job="fleetbw", hostname="sim1", source="simulated"}
        values: -9000000+0x60
    alert_rule_test:
      - {eval_time: 2h, alertname: FleetbwDataStale, exp_alerts: []}
      - eval_time: 4h
        alertname: FleetbwDataStale
        exp_alerts:
          - exp_labels: {job: fleetbw, severity: warning}
            exp_annotations:
              summary: "Nodes not measured for 14 days: 1"
              description: "Check that `fleetbw sweep` runs; `fleetbw prune` drops retired hosts."

  - name: an empty store, an unreadable one and no scrape each alert
    interval: 5m
    input_series:
      - series: fleetbw_nodes{job="fleetbw", verdict="ok"}
        values: 4+0x5 0+0x5 4+0x11 stale
      - series: fleetbw_store_readable{job="fleetbw"}
        values: 1+0x17 0+0x5 stale
      - series: fleetbw_verdict{job="fleetbw"}
        values: 0+0x23 stale
    alert_rule_test:
      - {eval_time: 25m, alertname: FleetbwNoData, exp_alerts: []}
      - eval_time: 55m
        alertname: FleetbwNoData
        exp_alerts: &no_data
          - exp_labels: {job: fleetbw, severity: warning}
            exp_annotations: &words
              summary: fleetbw is not being scraped, or its store is empty or unreadable
      - {eval_time: 85m, alertname: FleetbwNoData, exp_alerts: []}
      - {eval_time: 115m, alertname: FleetbwNoData, exp_alerts: *no_data}
      - eval_time: 150m
        alertname: FleetbwNoData
        exp_alerts: [{exp_labels: {severity: warning}, exp_annotations: *words}]

  - name: a policy alerts only when it stays bad
    interval: 5m
    input_series:
      - series: fleetbw_policy_valid{job="fleetbw"}
        values: 1 0 1 0+0x5
    alert_rule_test:
      - {eval_time: 20m, alertname: FleetbwPolicyRefused, exp_alerts: []}
      - eval_time: 35m
        alertname: FleetbwPolicyRefused
        exp_alerts:
          - exp_labels: {job: fleetbw, severity: warning}
            exp_annotations:
              summary: "fleetbw's policy file is bad, so the last good one still judges"
              description: "`fleetbw policy check` names the mistake."

  - name: a dead leaf is one alert, and a slow port or switch alerts when it lasts
    interval: 5m
    input_series:
      - series: fleetbw_port_finding{job="fleetbw", hostname="n1", port="ib0", switch="leaf1", code="port_down", severity="critical", source="measured"}
        values: 1+0x300
      - series: fleetbw_port_finding{job="fleetbw", hostname="n2", port="ib0", switch="leaf1", code="port_down", severity="critical", source="measured"}
        values: 1+0x300
      - series: fleetbw_port_finding{job="fleetbw", hostname="sim1", port="ib0", switch="leaf1", code="port_down", severity="critical", source="simulated"}
        values: 1+0x300
      - series: fleetbw_port_finding{job="fleetbw", hostname="n5", port="ib1", code="port_slow", severity="warning", source="measured"}
        values: 1+0x300
      - series: fleetbw_network_finding{job="fleetbw", switch="leaf2", hosts="n[5-8]", code="switch_slow", severity="warning", source="measured"}
        values: 1+0x300
      - series: fleetbw_network_finding{job="fleetbw", hosts="n[1-8]", code="collective_failed", severity="critical", source="measured"}
        values: 1+0x300
    alert_rule_test:
      - eval_time: 5m
        alertname: FleetbwPortCritical
        exp_alerts:
          - exp_labels: {job: fleetbw, switch: leaf1, code: port_down, severity: critical}
            exp_annotations:
              summary: "Ports with port_down on leaf1: 2"
              description: "`fleetbw report` names them, with the evidence and the remedy."
      - eval_time: 5m
        alertname: FleetbwNetworkCritical
        exp_alerts:
          - exp_labels: {job: fleetbw, hosts: "n[1-8]", code: collective_failed, severity: critical, source: measured}
            exp_annotations:
              summary: "n[1-8]: collective_failed"
              description: "`fleetbw report` gives the evidence and the remedy. It blames no node."
      - {eval_time: 23h, alertname: FleetbwPortWarningLasts, exp_alerts: []}
      - {eval_time: 23h, alertname: FleetbwNetworkWarningLasts, exp_alerts: []}
      - eval_time: 25h
        alertname: FleetbwPortWarningLasts
        exp_alerts:
          - exp_labels: {job: fleetbw, hostname: n5, code: port_slow, severity: warning}
            exp_annotations:
              summary: "n5 has had port_slow for a day, on 1 of its ports"
              description: "`fleetbw report --hosts n5` gives the evidence and the remedy."
      - eval_time: 25h
        alertname: FleetbwNetworkWarningLasts
        exp_alerts:
          - exp_labels: {job: fleetbw, switch: leaf2, code: switch_slow, severity: warning}
            exp_annotations:
              summary: "leaf2 has had switch_slow for a day"
              description: "`fleetbw report` gives the evidence and the remedy. It blames no node."
