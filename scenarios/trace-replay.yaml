# Replays a recorded trace through the prefix cache. Point `trace` at your own file: its format is
# recognised from its fields, and `epsim trace stats FILE` shows what it holds.
workload:
  trace: ../workloads/samples/conversations.jsonl
  repeat: 10min     # each pass gets fresh hash ids, so the hit rate stays the trace's own
  scale: 100
  scale_by: copies  # a hundred times the users; `time` would make the same users quicker
decode:
  ep: 32
