platform: site.xml
software: whole-profile.yaml
duration: 30s
workload: {synthetic: {base: chat, rate: 20}}
prefill: {ep: 16, balancer: cache_aware}
decode: {ep: 32, attention_tp: 2}
