title: SGLang, H100
citation: >-
  LMSYS, "Deploying DeepSeek with PD Disaggregation and Large-Scale Expert Parallelism on 96 H100
  GPUs" (2025-05-05): prefill on EP32 and decode on EP72. Figures at 8,192 tokens, and in decode all
  but the first case, are read from charts (to about 10% at batch 8), with the context inferred. The
  generated expert loads have the skew of those recorded in the runs.
set: [platform=h100, software=sglang-2025-05, prefill.ep=32, decode.ep=72]
cases:
  - name: prefill 16,384 of 1,024-token prompts
    set: [experts.skew.experts=0.84, experts.skew.groups=0.34]
    step: {phase: prefill, batch: 16384, context: 1024}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 57674, status: fitted}
  - name: prefill 16,384 of 4,096-token prompts
    set: [experts.skew.experts=1.07, experts.skew.groups=0.49]
    step: {phase: prefill, batch: 16384, context: 4096}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 50302, status: fitted}
  - name: the same, balanced experts
    set: [experts.load=uniform]
    step: {phase: prefill, batch: 16384, context: 4096}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 59337, status: fitted}
      - {name: "core attention (us a layer)", field: layer_us.core_attention, published: 6500, status: fitted}
      - {name: "routed experts (us a layer)", field: layer_us.routed_experts, published: 12200, status: fitted}
      - {name: "matrix products (us a layer)", field: layer_us.dense_matrix_products, published: 9500, status: fitted}
      - {name: "small kernels (us a layer)", field: layer_us.small_kernels, published: 6600, status: fitted}
  - name: prefill 8,192
    set: [experts.skew.experts=1.07, experts.skew.groups=0.49]
    step: {phase: prefill, batch: 8192, context: 4096}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 47800, status: fitted}
  - name: prefill 8,192, no overlap
    set: [experts.skew.experts=1.07, experts.skew.groups=0.49, prefill.overlap=false]
    step: {phase: prefill, batch: 8192, context: 4096}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 36100, status: fitted}
  - name: decode 256
    set: [experts.skew.experts=0.83, experts.skew.groups=0.41]
    step: {phase: decode, batch: 256, context: 2050}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 22282, status: fitted}
      - {name: "MoE layer (us)", field: moe_layer_us, published: 1488, status: predicted}
      - {name: "core attention (us a layer)", field: layer_us.core_attention, published: 359, status: predicted}
      - {name: "routed experts (us a layer)", field: layer_us.routed_experts, published: 301, status: predicted}
      - {name: "matrix products (us a layer)", field: layer_us.dense_matrix_products, published: 286, status: predicted}
      - {name: "small kernels (us a layer)", field: layer_us.small_kernels, published: 135, status: fitted}
  - name: decode 256, no overlap
    set: [experts.skew.experts=0.83, experts.skew.groups=0.41, decode.overlap=false]
    step: {phase: decode, batch: 256, context: 1850}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 17780, status: predicted}
  - name: decode 128
    set: [experts.skew.experts=0.83, experts.skew.groups=0.41]
    step: {phase: decode, batch: 128, context: 1850}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 17200, status: predicted}
  - name: decode 128, no overlap
    set: [experts.skew.experts=0.83, experts.skew.groups=0.41, decode.overlap=false]
    step: {phase: decode, batch: 128, context: 1850}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 15000, status: predicted}
  - name: decode 8
    set: [experts.skew.experts=0.83, experts.skew.groups=0.41]
    step: {phase: decode, batch: 8, context: 1850}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 1410, status: predicted}
  - name: decode 8, no overlap
    set: [experts.skew.experts=0.83, experts.skew.groups=0.41, decode.overlap=false]
    step: {phase: decode, batch: 8, context: 1850}
    figures:
      - {name: "tokens/s a node", field: tokens_per_s_per_node, published: 2390, status: fitted}
