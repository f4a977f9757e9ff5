<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="site" routing="None">
    <!-- GPUs, node by node. bw is NVLink, which is used only within a node. -->
    <cluster id="gpus-from-0" prefix="gpu-" suffix="" radical="0-95" speed="1f" bw="200GBps" lat="0.5us" sharing_policy="SPLITDUPLEX">
      <prop id="name" value="h800" />
      <prop id="sms" value="132" />
      <prop id="fp8" value="1979TFLOPS" />
      <prop id="bf16" value="989TFLOPS" />
      <prop id="memory" value="80GiB" />
      <prop id="memory_bandwidth" value="3.35TB/s" />
      <prop id="gpus_per_node" value="8" />
      <prop id="nics_per_node" value="8" />
    </cluster>
    <!-- NICs, rail by rail, so that a leaf switch joins one rail of neighbouring nodes. -->
    <cluster id="nics" prefix="nic-" suffix="" radical="0-95" speed="1f" bw="400Gbps" lat="1.4us" sharing_policy="SPLITDUPLEX" topology="FAT_TREE" topo_parameters="2;12,8;1,12;1,1">
      <prop id="rails" value="8" />
      <prop id="oversubscription" value="2" />
      <prop id="spine_latency" value="0.45us" />
    </cluster>
  </zone>
</platform>
