"""Runs a command line on a head with no cores and two workers with one each. Start it through `isolated`."""

import socket
import sys

from ray.cluster_utils import Cluster

from weather_i2i_ros.cli.main import main

assert [name for _, name in socket.if_nameindex()] == ["lo"]
small = {"object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
try:
    for _ in range(2):
        cluster.add_node(num_cpus=1, **small)
    main([*sys.argv[1:], "--ray", cluster.address])
    print("workers:", len(cluster.worker_nodes))
finally:
    cluster.shutdown()
