# DeepSeek's V3/R1 service from 2025-02-27 12:00 to 02-28 12:00 (UTC+8).
# Source: "DeepSeek-V3/R1 Inference System Overview", deepseek-ai/open-infra-index (CC0).
# Published: 608B input tokens, 342B of them cache hits, 168B output tokens, and a mean KV length
# of 4,989 per output token. Request counts and lengths are not published.
duration: 24h     # published
starts_at: 12:00  # published

# Fitted: each hour's share of the published income chart, relative to the mean.
curve: [1.154, 1.218, 1.301, 1.321, 1.301, 1.188, 1.144, 1.262, 1.311, 1.316, 1.325, 1.272,
        0.928, 0.767, 0.561, 0.341, 0.272, 0.272, 0.341, 0.586, 0.987, 1.257, 1.301, 1.276]
arrival_cv: 1  # assumed: Poisson

# Assumed: independent lognormal lengths with a CV of 1, capped so that both fit a 163,840 context.
# Fitted: the mean KV length is then E[in] + E[out], and E[in] / E[out] is 608 / 168.
input: {mean: 3908.9, cv: 1, max: 131072}
output: {mean: 1080.1, cv: 1, max: 32768}
rate: 1800.26  # fitted: 608B / 3,908.9 / 86,400 s

cache_hit:
  share: 0.5625   # published: 342B / 608B
  requests: 0.75  # assumed: three requests in four find 75% of their prompt, and the rest nothing
