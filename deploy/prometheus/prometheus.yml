# For a Prometheus on the daemon's machine. If you already have one, add the job and the rule
# file to it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: sinterwatch # the rules use this name
    static_configs:
      - targets: ["127.0.0.1:9814"]
