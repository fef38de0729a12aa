# scrape.yml, with the relabelling that the dashboards of dcgm-exporter and nvidia_gpu_exporter need.
# With scrape-discovery.yml, copy metric_relabel_configs into the job gpusonde-hosts.
rule_files:
- /usr/share/gpusonde/integrations/prometheus/rules.yml

scrape_configs:
- job_name: gpusonde
  scrape_interval: 30s
  scrape_timeout: 25s
  static_configs:
  - targets: ["127.0.0.1:9840"]  # Every shard and replica. Only one replica may set metric-names.
  # gpusonde's own metrics stay as they are, since rules.yml knows a server by its instance.
  metric_relabel_configs:
  # The dashboards pick a host by instance.
  - {source_labels: [__name__, host], regex: "nvidia_smi_[^;]+;(.+)", target_label: instance}
  - {source_labels: [__name__, hostname], regex: "DCGM_FI_[^;]+;(.+)", target_label: instance}
  # Any further label doubles the rows of a table. Repeat this line for each label that the target
  # has: those under static_configs, or with discovery the hosts' own, such as rack.
  - {source_labels: [__name__], regex: "nvidia_smi_.+", target_label: host, replacement: ""}
