# What does scaling down at night save? The production day on its peak fleet throughout.
base: deepseek-day.yaml
prefill: {units: 29}
decode: {units: 9}
