# What is EPLB worth? The production day with the experts placed without regard to their load.
base: deepseek-day.yaml
experts: {eplb: false}
