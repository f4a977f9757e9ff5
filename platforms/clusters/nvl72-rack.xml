<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="site" routing="None">
    <!-- 18 x 4 gb200 GPUs, a host each, numbered node by node. -->
    <!-- bw and lat are a GPU's NVLink port, which reaches only its nvlink_domain. -->
    <!-- SimGrid's speed is unused: kernels are timed from the properties. -->
    <cluster id="gpus-from-0" prefix="gpu-" suffix="" radical="0-71" speed="1f" bw="900GBps" lat="0.5us" sharing_policy="SPLITDUPLEX">
      <prop id="name" value="gb200" />
      <prop id="vendor" value="nvidia" />
      <prop id="generation" value="auto" />
      <prop id="sms" value="152" />
      <prop id="fp8" value="5PFLOPS" />
      <prop id="int8" value="auto" />
      <prop id="bf16" value="2.5PFLOPS" />
      <prop id="fp4" value="10PFLOPS" />
      <prop id="power_limited" value="true" />
      <prop id="tile_rows" value="128" />
      <prop id="memory" value="189471MiB" />
      <prop id="driver_memory" value="738MiB" />
      <prop id="memory_bandwidth" value="8TB/s" />
      <prop id="mesh" value="false" />
      <prop id="gpus_per_node" value="4" />
      <prop id="nvlink_domain" value="72" />
      <prop id="nics_per_node" value="4" />
      <prop id="power" value="1.87kW" />
      <prop id="rent" value="2.6" />
    </cluster>
    <!-- NICs, rail by rail, so that a leaf switch joins one rail of neighbouring nodes. -->
    <!-- 4 leaves have 18 ports each, and a link to each of 18 spines. -->
    <!-- bw and lat are a NIC's link. The properties shape the links above the leaves. -->
    <cluster id="nics" prefix="nic-" suffix="" radical="0-71" speed="1f" bw="400Gbps" lat="1.4us" sharing_policy="SPLITDUPLEX" topology="FAT_TREE" topo_parameters="2;18,4;1,18;1,1">
      <prop id="rails" value="4" />
      <prop id="oversubscription" value="1" />
      <prop id="spine_latency" value="0.45us" />
    </cluster>
  </zone>
</platform>
