# yaml-language-server: $schema=epsim.schema.json
#
#   epsim run FILE --out DIR    simulates this fleet, and writes DIR/report.html
#   epsim schema --markdown     lists every key
version: 1
# FLEET

workload:
  # TRAFFIC
  scale: 1                  # multiplies the request rate
# duration: 10min           # by default, the whole workload

slo:
  ttft: 10s                 # time to the first token
  tpot: 60ms                # time per output token after it
  # itl: 500ms              # the longest wait between two tokens
  attainment: 0.99          # the share of requests that must meet them

# prices:                   # in dollars; tokens by the million
#   gpu_hour: 2.00          # by default, the rent on the GPU's data sheet
#   input_miss: 0.55        # without these there is no revenue, unless the model has published ones
#   input_hit: 0.14
#   output: 2.19
