# DeepSeek's V3/R1 service from 12:00 on 2025-02-27 to 12:00 the next day (UTC+8), on the nodes
# that it used. Source: "DeepSeek-V3/R1 Inference System Overview" (deepseek-ai/open-infra-index).
# Values are published unless marked.
version: 1
model: deepseek-v3
platform: h800
software: deepseek-2025-02
workload:
  synthetic: deepseek-day  # its spread of lengths is assumed
audit: 1h

# The published node chart moves in steps of 30 nodes. Inferred: a step is three prefill instances
# and one decode instance, the split that gives both published throughputs per node.
prefill:
  ep: 32
  redundant_experts: 32
  eplb_policy: hierarchical
  balancer: least_loaded  # assumed: how it weighs tokens against attention
  units:
    schedule:
      - {from: "12:00", units: 29}
      - {from: "00:00", units: 23}
      - {from: "01:15", units: 20}
      - {from: "02:00", units: 17}
      - {from: "02:45", units: 14}
      - {from: "03:00", units: 11}
      - {from: "03:30", units: 8}
      - {from: "06:30", units: 11}
      - {from: "07:00", units: 14}
      - {from: "07:30", units: 20}
      - {from: "08:00", units: 23}
      - {from: "08:30", units: 29}
decode:
  ep: 144
  redundant_experts: 32
  eplb_policy: global
  balancer: least_loaded  # assumed, as above
  mtp:
    draft_tokens: 1   # assumed: the decode trace suggests MTP, but production's use is not stated
    acceptance: 0.85  # assumed: the V3 report gives 85-90%
  units:
    schedule:
      - {from: "12:00", units: 9}
      - {from: "00:00", units: 7}
      - {from: "01:15", units: 6}
      - {from: "02:00", units: 5}
      - {from: "02:45", units: 4}
      - {from: "03:00", units: 3}
      - {from: "03:30", units: 2}
      - {from: "06:30", units: 3}
      - {from: "07:00", units: 4}
      - {from: "07:30", units: 6}
      - {from: "08:00", units: 7}
      - {from: "08:30", units: 9}

experts:
  load: typical  # assumed: as skewed as the loads recorded in SGLang's benchmarks
prices: {gpu_hour: 2.00, input_hit: 0.14, input_miss: 0.55, output: 2.19}

# Read from the overview's two charts. They are drawn in the report and do not affect the run.
reference:
  - name: Published nodes
    measure: nodes
    points:
      - {from: "12:00", value: 278}
      - {from: "00:00", value: 218}
      - {from: "01:15", value: 188}
      - {from: "02:00", value: 158}
      - {from: "02:45", value: 128}
      - {from: "03:00", value: 98}
      - {from: "03:30", value: 68}
      - {from: "06:30", value: 98}
      - {from: "07:00", value: 128}
      - {from: "07:30", value: 188}
      - {from: "08:00", value: 218}
      - {from: "08:30", value: 278}
  - name: Published income
    measure: revenue_per_hour
    points:
      - {from: "12:00", value: 27070}
      - {from: "13:00", value: 28560}
      - {from: "14:00", value: 30520}
      - {from: "15:00", value: 30980}
      - {from: "16:00", value: 30520}
      - {from: "17:00", value: 27870}
      - {from: "18:00", value: 26840}
      - {from: "19:00", value: 29600}
      - {from: "20:00", value: 30750}
      - {from: "21:00", value: 30860}
      - {from: "22:00", value: 31090}
      - {from: "23:00", value: 29830}
      - {from: "00:00", value: 21780}
      - {from: "01:00", value: 17990}
      - {from: "02:00", value: 13160}
      - {from: "03:00", value: 7990}
      - {from: "04:00", value: 6380}
      - {from: "05:00", value: 6380}
      - {from: "06:00", value: 7990}
      - {from: "07:00", value: 13740}
      - {from: "08:00", value: 23160}
      - {from: "09:00", value: 29480}
      - {from: "10:00", value: 30520}
      - {from: "11:00", value: 29940}
