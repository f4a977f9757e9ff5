title: DeepSeek's traces, H800
citation: >-
  deepseek-ai/profile-data, as third parties read it; the parts of a layer are from the charts of
  LMSYS's report below. Routing is balanced. MTP in decode is inferred from the attention time.
set: [platform=h800, software=deepseek-2025-02, experts.load=uniform]
cases:
  - name: prefill EP32, 16,384 tokens
    set: [prefill.ep=32]
    step: {phase: prefill, batch: 16384, context: 4096}
    figures:
      - {name: "step (ms)", field: step_ms, published: 2118, status: fitted}
      - {name: "MoE layer (us)", field: moe_layer_us, published: 34600, status: fitted}
      - {name: "core attention (us a layer)", field: layer_us.core_attention, published: 5600, status: predicted}
      - {name: "routed experts (us a layer)", field: layer_us.routed_experts, published: 12400, status: fitted}
      - {name: "matrix products (us a layer)", field: layer_us.dense_matrix_products, published: 8400, status: fitted}
      - {name: "small kernels (us a layer)", field: layer_us.small_kernels, published: 5100, status: fitted}
  - name: decode EP128, 128 requests
    set: [decode.ep=128, decode.redundant_experts=0, decode.mtp.draft_tokens=1]
    step: {phase: decode, batch: 128, context: 4096}
    figures:
      - {name: "step (ms)", field: step_ms, published: 96, status: fitted}
      - {name: "MoE layer (us)", field: moe_layer_us, published: 1422, status: fitted}
      - {name: "core attention (us a layer)", field: layer_us.core_attention, published: 502, status: predicted}
      - {name: "routed experts (us a layer)", field: layer_us.routed_experts, published: 242, status: fitted}
      - {name: "matrix products (us a layer)", field: layer_us.dense_matrix_products, published: 290, status: predicted}
      - {name: "small kernels (us a layer)", field: layer_us.small_kernels, published: 83, status: fitted}
