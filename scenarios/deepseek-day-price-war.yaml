# Does the service survive a price war? Assumed: cache hits at a tenth of their price, and then 75%
# off everything.
base: deepseek-day.yaml
prices:
  input_hit: 0.014
  tariffs:
    - {discount: 0.75}
