model: gpt-oss-120b
platform: b200
software: trtllm-2026-06
workload: {trace: session.json, repeat: 6, concurrency: 2}
colocated: {gpus: 1, units: 2, balancer: session, batching: {policy: running_first, chunked: true}}
