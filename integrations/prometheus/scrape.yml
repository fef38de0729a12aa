# Scrapes every host in one request. rules.yml knows a server by the job's name.
rule_files:
- /usr/share/gpusonde/integrations/prometheus/rules.yml

scrape_configs:
- job_name: gpusonde
  scrape_interval: 30s
  scrape_timeout: 25s  # 10,000 hosts can take longer than the default of 10s.
  static_configs:
  - targets: ["127.0.0.1:9840"]  # Every shard and replica.
