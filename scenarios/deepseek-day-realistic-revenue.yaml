# What is left of the margin when most users pay nothing? DeepSeek's overview says that the web and
# app are free and that nights are discounted, but not how much traffic was paid for.
base: deepseek-day.yaml
prices:
  paid_share: 0.3  # assumed
  tariffs:
    - {from: "00:30", until: "08:30", discount: 0.75}  # assumed: a deep off-peak discount
