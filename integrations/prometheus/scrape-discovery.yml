# Scrapes each host on its own, which spreads the work over the interval.
rule_files:
- /usr/share/gpusonde/integrations/prometheus/rules.yml

scrape_configs:
- job_name: gpusonde-hosts
  scrape_interval: 30s
  honor_labels: true
  http_sd_configs:
  - url: http://127.0.0.1:9840/sd  # One entry for each shard and replica.
  # With these labels two replicas stay apart, and a dead server is one alert, not one a host.
  relabel_configs:
  - {target_label: job, replacement: gpusonde}
  - {target_label: instance, source_labels: [__address__]}
  - {target_label: host, source_labels: [__param_target]}

# The server's own metrics, which /probe lacks.
- job_name: gpusonde
  scrape_interval: 30s
  metrics_path: /metrics/server
  static_configs:
  - targets: ["127.0.0.1:9840"]  # The same servers, spelt as above.
