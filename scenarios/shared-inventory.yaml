# Two models take turns on one stock of GPUs: an assistant that is busy by day, and a batch of
# documents that is summarised by night. The traffic is assumed. See docs/pools.md.
platform: h200
software: vllm
pools:
  assistant:
    model: llama-3.3-70b
    gpus: 4
    units: {autoscaler: {policy: forecast, max: 16}}
  summaries:
    model: gpt-oss-120b
    gpus: 2
    units: {autoscaler: {policy: forecast, max: 32}}
fleet:
  inventory: {h200: 48}
duration: 24h
workload:
  mix:
    - name: chat
      model: llama-3.3-70b
      synthetic:
        rate: 20
        starts_at: "00:00"
        input: {mean: 1500, cv: 1, max: 16000}
        output: {mean: 300, cv: 0.8, max: 4000}
        curve: [0.3, 0.2, 0.2, 0.2, 0.2, 0.3, 0.5, 0.8, 1.3, 1.7, 1.9, 1.9,
                1.8, 1.9, 1.9, 1.8, 1.6, 1.3, 1.0, 0.8, 0.7, 0.6, 0.5, 0.4]
    - name: documents
      model: gpt-oss-120b
      synthetic:
        rate: 30
        starts_at: "00:00"
        input: {mean: 6000, cv: 0.7, max: 32000}
        output: {mean: 400, cv: 0.5, max: 4000}
        curve: [2.2, 2.3, 2.3, 2.3, 2.2, 1.9, 1.4, 0.8, 0.4, 0.2, 0.2, 0.2,
                0.2, 0.2, 0.2, 0.2, 0.2, 0.3, 0.4, 0.6, 0.9, 1.2, 1.6, 2.0]
slo: {ttft: 5s, tpot: 60ms}
