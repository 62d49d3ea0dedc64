"""Runs a command line on a head with no cores and two workers with one each. Start it through `isolated`."""

import os
import socket
import sys
from pathlib import Path

from ray.cluster_utils import Cluster

from weather_i2i_ros.cli.main import main

assert [name for _, name in socket.if_nameindex()] == ["lo"]
small = {"object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
try:
    for number in range(2):
        # Each job's process starts by saying which worker's environment it has.
        (folder := Path.home() / f"worker{number}").mkdir()
        (folder / "sitecustomize.py").write_text(
            f"import sys\nif 'fleet.worker' in sys.orig_argv[-1]: print('on worker {number}', flush=True)"
        )
        path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
        cluster.add_node(num_cpus=1, env_vars={"PYTHONPATH": path}, **small)
    sys.exit(main([*sys.argv[1:], "--ray", cluster.address]))
finally:
    cluster.shutdown()
