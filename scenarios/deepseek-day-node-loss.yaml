# What do users see when a decode node is lost at the peak? Its unit's requests start again
# elsewhere, and the unit is back with a spare after fleet.startup.
base: deepseek-day.yaml
workload:
  window: 22:00..23:00
failures:
  events:
    - {kind: node_loss, pool: decode, node: 40, at: "22:20"}
