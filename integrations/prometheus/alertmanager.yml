# Copy inhibit_rules into your own file, or start from this one and give the receiver an address.
route:
  receiver: gpu-team
  group_by: [host, instance]

receivers:
- name: gpu-team

# The first two also fit the alerts that `gpusonde serve` sends by itself.
inhibit_rules:
# A warning that has turned critical.
- source_matchers: ['alertname =~ "Gpusonde.+"', 'watch != ""', 'severity = "critical"']
  target_matchers: ['alertname =~ "Gpusonde.+"', 'severity = "warning"']
  equal: [host, watch, subject]

# The warnings of an unreachable host are old news. Its critical alerts may be the cause.
- source_matchers: ['alertname =~ "Gpusonde.+"', 'watch = "unreachable"']
  target_matchers: ['alertname =~ "Gpusonde.+"', 'severity = "warning"']
  equal: [host]

# What follows from a dead server or exporter.
- source_matchers: ['alertname = "GpusondeDown"']
  target_matchers: ['alertname =~ "Gpusonde.+"', 'alertname != "GpusondeDown"']
  equal: [job, instance]
