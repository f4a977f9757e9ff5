title: An estimate from benchmarks, H800
citation: >-
  Part 2 of the Zhihu series "DeepSeek V3/R1 Inference Efficiency" (2025-03-24). It adds up kernel
  benchmarks and is not a measurement, so it is compared with `ideal` software.
set: [platform=h800, software=ideal, experts.load=uniform]
cases:
  - name: decode EP144, 128 requests
    set: [decode.ep=144]
    step: {phase: decode, batch: 128, context: 5000}
    figures:
      - {name: "step (ms)", field: step_ms, published: 50, status: predicted}
