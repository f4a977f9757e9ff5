# Dollars per million tokens, as each model's maker has published them. A scenario of another model
# has a revenue only if it states prices.

# "DeepSeek-V3/R1 Inference System Overview" (March 2025) prices both models' tokens as R1's.
deepseek-r1: {input_hit: 0.14, input_miss: 0.55, output: 2.19}
deepseek-v3: {input_hit: 0.14, input_miss: 0.55, output: 2.19}
# DeepSeek, May 2026.
deepseek-v4-pro: {input_hit: 0.003625, input_miss: 0.435, output: 0.87}
