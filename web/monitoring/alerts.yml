# Prometheus alert rules for fleetbw. Simulated data and waived findings raise none.
groups:
  - name: fleetbw
    rules:
      - alert: FleetbwGpuCritical
        expr: fleetbw_gpu_finding{severity="critical", source!="simulated"}
        labels:
          severity: critical
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.hostname }}: {{ $labels.code }}"
          description: "`fleetbw report --gpu {{ $labels.UUID }}` gives the evidence and the remedy."

      - alert: FleetbwNodeSilent
        expr: fleetbw_node_finding{code="node_silent", source!="simulated"}
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.hostname }} did not answer when it was last measured"

      - alert: FleetbwNodeCritical
        expr: fleetbw_node_finding{severity="critical", code!="node_silent", source!="simulated"}
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.hostname }}: {{ $labels.code }}"
          description: "`fleetbw report --hosts {{ $labels.hostname }}` gives the evidence and the remedy."

      # One alert for each leaf: a dead one takes all of its ports down together.
      - alert: FleetbwPortCritical
        expr: count by (job, switch, code) (fleetbw_port_finding{severity="critical", source!="simulated"})
        labels:
          severity: critical
        annotations:
          summary: "Ports with {{ $labels.code }}{{ with $labels.switch }} on {{ . }}{{ end }}: {{ $value }}"
          description: "`fleetbw report` names them, with the evidence and the remedy."

      - alert: FleetbwNetworkCritical
        expr: fleetbw_network_finding{severity="critical", source!="simulated"}
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.switch $labels.hosts }}: {{ $labels.code }}"
          description: "`fleetbw report` gives the evidence and the remedy. It blames no node."

      # A warning may pass with the next run. One that lasts needs someone to look.
      - alert: FleetbwGpuWarningLasts
        expr: count by (job, hostname, code) (fleetbw_gpu_finding{severity="warning", source!="simulated"})
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.hostname }} has had {{ $labels.code }} for a day, on {{ $value }} of its GPUs"
          description: "`fleetbw report --hosts {{ $labels.hostname }}` gives the evidence and the remedy."

      - alert: FleetbwNodeWarningLasts
        expr: fleetbw_node_finding{severity="warning", source!="simulated"}
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.hostname }} has had {{ $labels.code }} for a day"
          description: "`fleetbw report --hosts {{ $labels.hostname }}` gives the evidence and the remedy."

      - alert: FleetbwPortWarningLasts
        expr: count by (job, hostname, code) (fleetbw_port_finding{severity="warning", source!="simulated"})
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.hostname }} has had {{ $labels.code }} for a day, on {{ $value }} of its ports"
          description: "`fleetbw report --hosts {{ $labels.hostname }}` gives the evidence and the remedy."

      # A switch stays the same alert when its rails or its hosts change.
      - alert: FleetbwNetworkWarningLasts
        expr: count by (job, switch, code) (fleetbw_network_finding{severity="warning", source!="simulated"})
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.switch "The network" }} has had {{ $labels.code }} for a day'
          description: "`fleetbw report` gives the evidence and the remedy. It blames no node."

      # One alert for the fleet: when sweeps stop, every node goes stale together.
      - alert: FleetbwDataStale
        expr: >
          count by (job) (
            time() - fleetbw_node_measured_timestamp_seconds{source!="simulated"} > 14 * 86400)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "Nodes not measured for 14 days: {{ $value }}"
          description: "Check that `fleetbw sweep` runs; `fleetbw prune` drops retired hosts."

      - alert: FleetbwPolicyRefused
        expr: fleetbw_policy_valid == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "fleetbw's policy file is bad, so the last good one still judges"
          description: "`fleetbw policy check` names the mistake."

      # A store that is not mounted looks empty, and would otherwise resolve every alert above.
      - alert: FleetbwNoData
        expr: >
          fleetbw_store_readable == 0
          or sum without (verdict) (fleetbw_nodes) == 0
          or absent(fleetbw_verdict)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "fleetbw is not being scraped, or its store is empty or unreadable"
