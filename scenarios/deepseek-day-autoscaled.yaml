# Which fleet does the production day need? There is no schedule here: two autoscalers size the
# pools, each from one service target. The instances are those of deepseek-day.yaml.
base: deepseek-day.yaml
prefill:
  units:
    schedule: []
    autoscaler:
      policy: forecast
      utilisation: 0.9  # fitted to the published prefill nodes: DeepSeek gives no such target
      max: 80  # never reached, even at twice the traffic
decode:
  units:
    schedule: []
    autoscaler:
      policy: forecast  # aims at the default TPOT; the published speed is a day's mean, and no limit
      max: 30
