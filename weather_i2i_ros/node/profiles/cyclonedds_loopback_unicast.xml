<?xml version="1.0" encoding="UTF-8"?>
<!-- For tests and benchmarks on Cyclone DDS: unicast on 127.0.0.1 alone. It finds 32 participants. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <Interfaces><NetworkInterface address="127.0.0.1" multicast="false"/></Interfaces>
      <AllowMulticast>false</AllowMulticast>
      <MaxMessageSize>65500B</MaxMessageSize>
    </General>
    <Discovery>
      <ParticipantIndex>auto</ParticipantIndex>
      <MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>
      <Peers><Peer Address="127.0.0.1"/></Peers>
      <LeaseDuration>2s</LeaseDuration>
    </Discovery>
    <Internal>
      <!-- As much of this as net.core.rmem_max allows. -->
      <SocketReceiveBufferSize max="16MB"/>
    </Internal>
  </Domain>
</CycloneDDS>
