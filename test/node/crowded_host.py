"""`crowded_host.py humble|later N` starts N stock participants and then the node, and says if the last one finds it.

`humble` peers use multicast, so this runs only in a network namespace that has nothing but loopback.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time

import rclpy
from rclpy.signals import SignalHandlerOptions

from weather_i2i_ros.node.player import NODE_COMMAND, running
from weather_i2i_ros.node.transport import PROFILE_VARIABLES

# What Humble's rmw_fastrtps sets up under ROS_LOCALHOST_ONLY: default discovery, on 127.0.0.1 alone.
HUMBLE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors>
  <transport_descriptor><transport_id>udp</transport_id><type>UDPv4</type>
    <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList></transport_descriptor>
  <transport_descriptor><transport_id>shm</transport_id><type>SHM</type></transport_descriptor>
</transport_descriptors>
<participant profile_name="humble" is_default_profile="true"><rtps>
  <userTransports><transport_id>udp</transport_id><transport_id>shm</transport_id></userTransports>
  <useBuiltinTransports>false</useBuiltinTransports>
</rtps></participant></profiles>"""


def participant(number):
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    return rclpy.create_node(f"peer{number}", context=context, enable_rosout=False, start_parameter_services=False)


assert [name for _, name in socket.if_nameindex()] == ["lo"]
subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/dev/shm"], check=True)
for name in PROFILE_VARIABLES:
    os.environ.pop(name, None)
humble = sys.argv[1] == "humble"
# SYSTEM_DEFAULT has a later rmw_fastrtps leave discovery alone, as Humble's does.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT" if humble else "LOCALHOST"
if humble:
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["ROS_DOMAIN_ID"] = "232"  # The highest, whose ports run out first.
node_environment = dict(os.environ)

with tempfile.NamedTemporaryFile("w", suffix=".xml") as profile:
    if humble:
        print(HUMBLE, file=profile, flush=True)
        os.environ.update(dict.fromkeys(PROFILE_VARIABLES, profile.name))
    peers = [participant(number) for number in range(int(sys.argv[2]))]
with running(NODE_COMMAND, env=node_environment):
    deadline = time.monotonic() + 40
    while not (found := peers[-1].count_publishers("/camera/sunny/image")) and time.monotonic() < deadline:
        time.sleep(0.1)
print("found" if found else "missed", flush=True)
os._exit(0)  # Taking leave of each other would take the peers longer than the test.
