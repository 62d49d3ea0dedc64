"""1080p at 30 Hz through the node and through a bare relay, over DDS on loopback."""

import shlex
import sys
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
from common import foggy_frames, parser, print_machine

from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.node.player import NODE_COMMAND, Player, loopback_ros, running


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--count", type=int, default=900, help="frames to send")
    options.add_argument("--command", type=shlex.split, default=NODE_COMMAND, help="such as a `ros2 launch` line")
    options.add_argument("--height", type=int, default=1080, help="of a 16:9 frame")
    options.add_argument("--occlusion", help="a kind to receive beside the normalised stream")
    arguments = options.parse_args()
    keep_freed_frames()
    print_machine()
    frames = foggy_frames(
        arguments.frames, (arguments.height, arguments.height * 16 // 9), 150 if arguments.frames else 30
    )
    medians = {}
    with loopback_ros() as node:
        relay = [sys.executable, str(Path(__file__).with_name("relay.py"))]
        for name, command in (("relay", relay), ("node", arguments.command)):
            kinds = ["sunny", *([arguments.occlusion] if arguments.occlusion and name == "node" else [])]
            extra = ["--ros-args", "-p", f"occlusions:={kinds[1]}"] if kinds[1:] else []
            with (
                running(command + extra) as process,
                closing(Player(node, "/camera/image_raw", *(f"/camera/{kind}/image" for kind in kinds))) as player,
            ):
                player.connect(frames[0], process)
                latencies, rate = player.play(islice(cycle(frames), arguments.count), 30)
                parent = psutil.Process(process.pid)
                resident = [p.memory_info().rss / 1e6 for p in (parent, *parent.children(recursive=True))]
            medians[name], slow = np.percentile(list(latencies.values()), [50, 99])
            print(
                f"{name}: {len(latencies)} of {arguments.count} delivered at {rate:.1f} Hz, "
                f"median {medians[name]:.1f} ms, 99% within {slow:.1f} ms, {sum(resident):.0f} MB resident"
                + (f" ({' + '.join(f'{size:.0f}' for size in resident)} by process)" if len(resident) > 1 else "")
            )
    print(f"the node adds {medians['node'] - medians['relay']:.1f} ms: {medians['node'] / medians['relay']:.2f} times")


if __name__ == "__main__":
    main()
