<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="site" routing="None">
    <!-- 1 x 8 h800 GPUs, a host each, numbered node by node. -->
    <!-- bw and lat are a GPU's NVLink port, which reaches only its nvlink_domain. -->
    <!-- SimGrid's speed is unused: kernels are timed from the properties. -->
    <cluster id="gpus-from-0" prefix="gpu-" suffix="" radical="0-7" speed="1f" bw="200GBps" lat="0.5us" sharing_policy="SPLITDUPLEX">
      <prop id="name" value="h800" />
      <prop id="vendor" value="nvidia" />
      <prop id="generation" value="auto" />
      <prop id="sms" value="132" />
      <prop id="fp8" value="1979TFLOPS" />
      <prop id="int8" value="auto" />
      <prop id="bf16" value="989TFLOPS" />
      <prop id="fp4" value="none" />
      <prop id="power_limited" value="true" />
      <prop id="tile_rows" value="64" />
      <prop id="memory" value="80GiB" />
      <prop id="driver_memory" value="829MiB" />
      <prop id="memory_bandwidth" value="3.35TB/s" />
      <prop id="mesh" value="false" />
      <prop id="gpus_per_node" value="8" />
      <prop id="nvlink_domain" value="8" />
      <prop id="nics_per_node" value="8" />
      <prop id="power" value="1.37kW" />
      <prop id="rent" value="2" />
    </cluster>
    <!-- NICs, rail by rail, so that a leaf switch joins one rail of neighbouring nodes. -->
    <!-- 8 leaves have 2 ports each, and a link to each of 2 spines. -->
    <!-- bw and lat are a NIC's link. The properties shape the links above the leaves. -->
    <cluster id="nics" prefix="nic-" suffix="" radical="0-15" speed="1f" bw="400Gbps" lat="1.4us" sharing_policy="SPLITDUPLEX" topology="FAT_TREE" topo_parameters="2;2,8;1,2;1,1">
      <prop id="rails" value="8" />
      <prop id="oversubscription" value="1" />
      <prop id="spine_latency" value="0.45us" />
    </cluster>
  </zone>
</platform>
