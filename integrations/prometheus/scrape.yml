# Scrapes every host in one request. rules.yml knows a server by the job's name.
rule_files:
- /usr/share/gpusonde/integrations/prometheus/rules.yml

scrape_configs:
- job_name: gpusonde
  scrape_interval: 30s
  static_configs:
  - targets: ["127.0.0.1:9840"]  # Every shard and replica.
