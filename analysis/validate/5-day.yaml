title: The production day, H800
citation: >-
  "DeepSeek-V3/R1 Inference System Overview" (deepseek-ai/open-infra-index). Speed is published as
  20-22 tokens/s. The split into pools is inferred from the node chart. In the autoscaled day,
  prefill's utilisation target is fitted, so every figure that includes prefill nodes is too.
cases:
  - name: published schedule
    scenario: deepseek-day
    figures:
      - {name: tokens/s a request, field: output_speed, published: 21, status: predicted}
      - {name: input tokens, field: tokens.input, published: 608e9, status: bookkeeping}
      - {name: cache hits, field: tokens.cache_hit, published: 342e9, status: bookkeeping}
      - {name: output tokens, field: tokens.output, published: 168e9, status: bookkeeping}
      - {name: mean KV length, field: mean_kv_length, published: 4989, status: bookkeeping}
      - {name: peak nodes, field: nodes.peak, published: 278, status: bookkeeping}
      - {name: mean nodes, field: nodes.mean, published: 226.75, status: bookkeeping}
      - {name: prefill tokens/s a node, field: throughput.prefill_per_node, published: 73700, status: bookkeeping}
      - {name: decode tokens/s a node, field: throughput.decode_per_node, published: 14800, status: bookkeeping}
      - {name: "cost ($)", field: money.cost, published: 87072, status: bookkeeping}
      - {name: "revenue ($)", field: money.revenue, published: 562027, status: bookkeeping}
      - {name: profit over cost, field: money.profit_over_cost, published: 5.45, status: bookkeeping}
  - name: autoscaled
    scenario: deepseek-day-autoscaled
    figures:
      - {name: mean decode nodes, field: nodes.decode_mean, published: 131.25, status: predicted}
      - {name: peak decode nodes, field: nodes.decode_peak, published: 162, status: predicted}
      - {name: mean prefill nodes, field: nodes.prefill_mean, published: 95.5, status: fitted}
      - {name: peak nodes, field: nodes.peak, published: 278, status: fitted}
      - {name: mean nodes, field: nodes.mean, published: 226.75, status: fitted}
      - {name: "cost ($)", field: money.cost, published: 87072, status: fitted}
      - {name: "nodes from 12:00", field: hourly_nodes.0, published: 278, status: fitted}
      - {name: "nodes from 13:00", field: hourly_nodes.1, published: 278, status: fitted}
      - {name: "nodes from 14:00", field: hourly_nodes.2, published: 278, status: fitted}
      - {name: "nodes from 15:00", field: hourly_nodes.3, published: 278, status: fitted}
      - {name: "nodes from 16:00", field: hourly_nodes.4, published: 278, status: fitted}
      - {name: "nodes from 17:00", field: hourly_nodes.5, published: 278, status: fitted}
      - {name: "nodes from 18:00", field: hourly_nodes.6, published: 278, status: fitted}
      - {name: "nodes from 19:00", field: hourly_nodes.7, published: 278, status: fitted}
      - {name: "nodes from 20:00", field: hourly_nodes.8, published: 278, status: fitted}
      - {name: "nodes from 21:00", field: hourly_nodes.9, published: 278, status: fitted}
      - {name: "nodes from 22:00", field: hourly_nodes.10, published: 278, status: fitted}
      - {name: "nodes from 23:00", field: hourly_nodes.11, published: 278, status: fitted}
      - {name: "nodes from 00:00", field: hourly_nodes.12, published: 218, status: fitted}
      - {name: "nodes from 01:00", field: hourly_nodes.13, published: 195.5, status: fitted}
      - {name: "nodes from 02:00", field: hourly_nodes.14, published: 150.5, status: fitted}
      - {name: "nodes from 03:00", field: hourly_nodes.15, published: 83, status: fitted}
      - {name: "nodes from 04:00", field: hourly_nodes.16, published: 68, status: fitted}
      - {name: "nodes from 05:00", field: hourly_nodes.17, published: 68, status: fitted}
      - {name: "nodes from 06:00", field: hourly_nodes.18, published: 83, status: fitted}
      - {name: "nodes from 07:00", field: hourly_nodes.19, published: 158, status: fitted}
      - {name: "nodes from 08:00", field: hourly_nodes.20, published: 248, status: fitted}
      - {name: "nodes from 09:00", field: hourly_nodes.21, published: 278, status: fitted}
      - {name: "nodes from 10:00", field: hourly_nodes.22, published: 278, status: fitted}
      - {name: "nodes from 11:00", field: hourly_nodes.23, published: 278, status: fitted}
