<?xml version="1.0" encoding="UTF-8"?>
<!-- For Fast DDS 2 (Jazzy).
     Its own shared-memory segment is 512 KiB. A raw image does not fit, and most of a
     best-effort camera's frames are lost. The segment belongs to the publisher, so drivers that
     are started separately need this file too. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>contact_rig_shared_memory</transport_id>
        <type>SHM</type>
        <segment_size>16777216</segment_size>
        <port_queue_capacity>8192</port_queue_capacity>
      </transport_descriptor>
      <transport_descriptor>
        <transport_id>contact_rig_udp</transport_id>
        <type>UDPv4</type>
        <maxInitialPeersRange>32</maxInitialPeersRange>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="contact_rig" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>contact_rig_shared_memory</transport_id>
          <transport_id>contact_rig_udp</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
    <!-- A lost message is resent after the next heartbeat, which by default is 3 s away. -->
    <data_writer profile_name="contact_rig_writer" is_default_profile="true">
      <times>
        <heartbeatPeriod><sec>0</sec><nanosec>200000000</nanosec></heartbeatPeriod>
      </times>
    </data_writer>
  </profiles>
</dds>
