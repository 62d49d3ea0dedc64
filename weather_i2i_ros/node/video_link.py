"""One video camera's decoder, on a thread of its own: every packet is needed, though pictures may be dropped."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from weather_i2i_ros.images.video_packets import Picture, VideoDecoder

MAX_WAITING_PACKETS = 60
"""A decoder that is further behind gives them up, and starts again at the next key frame."""


class VideoLink:
    def __init__(self, on_picture: Callable[[Picture], None]) -> None:
        """Each picture's `tag` is when its packet arrived."""
        self._on_picture = on_picture
        self._packets: deque[tuple[Any, float, bool]] = deque()
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="video", daemon=True)
        self._thread.start()

    def offer(self, message: Any, arrived: float, after_loss: bool) -> int:
        """Returns how many packets were given up."""
        with self._changed:
            given_up = len(self._packets) if len(self._packets) >= MAX_WAITING_PACKETS else 0
            if given_up:
                self._packets.clear()
            self._packets.append((message, arrived, after_loss or bool(given_up)))
            self._changed.notify()
        return given_up

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        decoder = VideoDecoder()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._packets or self._stopping)
                if self._stopping:
                    return
                message, arrived, after_loss = self._packets.popleft()
            for picture in (decoder.lost() if after_loss else []) + decoder.decode(message, arrived):
                self._on_picture(picture)
