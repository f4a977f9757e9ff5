base: on-site.yaml
sweep: {phase: decode, context: 2000, vary: {batch: [16, 64]}}
