title: DeepEP low-latency, H800
citation: >-
  The README of deepseek-ai/DeepEP on 2025-02-24 and, with NVLink within a node, on 2025-06-05: 128
  tokens a GPU. Predicted rows were held out of the fit.
set: [platform=h800, software=deepseek-2025-02]
cases:
  - name: February, EP8
    exchange: {ep: 8, uses_nvlink: false}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 163, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 318, status: fitted}
  - name: February, EP16
    exchange: {ep: 16, uses_nvlink: false}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 173, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 329, status: fitted}
  - name: February, EP32
    exchange: {ep: 32, uses_nvlink: false}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 182, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 350, status: fitted}
  - name: February, EP64
    exchange: {ep: 64, uses_nvlink: false}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 186, status: predicted}
      - {name: "combine (us)", field: combine_us, published: 353, status: predicted}
  - name: February, EP128
    exchange: {ep: 128, uses_nvlink: false}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 192, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 369, status: fitted}
  - name: February, EP256
    exchange: {ep: 256, uses_nvlink: false}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 194, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 360, status: fitted}
  - name: June, EP8
    exchange: {ep: 8, uses_nvlink: true}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 77, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 114, status: fitted}
  - name: June, EP16
    exchange: {ep: 16, uses_nvlink: true}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 118, status: predicted}
      - {name: "combine (us)", field: combine_us, published: 195, status: predicted}
  - name: June, EP32
    exchange: {ep: 32, uses_nvlink: true}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 155, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 273, status: fitted}
  - name: June, EP64
    exchange: {ep: 64, uses_nvlink: true}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 173, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 314, status: fitted}
  - name: June, EP128
    exchange: {ep: 128, uses_nvlink: true}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 192, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 369, status: fitted}
  - name: June, EP256
    exchange: {ep: 256, uses_nvlink: true}
    figures:
      - {name: "dispatch (us)", field: dispatch_us, published: 194, status: fitted}
      - {name: "combine (us)", field: combine_us, published: 360, status: fitted}
