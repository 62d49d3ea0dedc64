"""One recording's job, run in a process of its own."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from weather_i2i_ros.fleet.receipts import Receipt, fingerprint
from weather_i2i_ros.fleet.work import Work
from weather_i2i_ros.recordings.recording import Skipped

DONE, FAILED, KEPT = "done", "failed", "kept"
# Without the working folder on the path, where a user's file could stand in for a library.
_PROGRAM = "import sys; del sys.path[0]; from weather_i2i_ros.fleet.worker import main; main()"

Started = Callable[[subprocess.Popen[bytes]], None]


class Outcome(NamedTuple):
    state: str
    """DONE, FAILED, or KEPT from an earlier run."""
    text: str
    skipped: Skipped | None = None
    older_release: str | None = None
    """The release that made a kept output, unless it is this one."""


class Job(NamedTuple):
    name: str
    work: Work
    source: Path
    out: Path
    working_folder: Path
    receipt: Receipt

    def kept(self) -> Outcome | None:
        signed = self.receipt.read(self.work) if self.work.result(self.out).exists() else None
        if signed is None or (signed.older_release and self.work.translation.overwrite):
            return None
        return Outcome(KEPT, signed.text, older_release=signed.older_release)

    def run(self, threads: int, started: Started = lambda _: None) -> Outcome:
        """In a new process, so that not even a crash in a codec or a driver reaches the other jobs."""
        result, receipt, withdrawn = self.work.result(self.out), self.receipt.path, None
        try:
            if not result.exists():  # Then whatever appears there is this job's, even if we are killed.
                self.receipt.sign("")
            elif self.work.translation.overwrite and receipt.exists():  # It must never vouch for the new output.
                withdrawn = fingerprint(result), receipt.replace(receipt.with_suffix(".withdrawn"))
            with tempfile.TemporaryDirectory() as folder:
                status, output = self._in_process(Path(folder, "answer"), threads, started)
                if withdrawn and withdrawn[0] == fingerprint(result):
                    withdrawn[1].replace(receipt)
                elif withdrawn:
                    withdrawn[1].unlink()
                if status:
                    return Outcome(FAILED, output + f"\nended by signal {-status}" * (status < 0))
                answer = pickle.loads(Path(folder, "answer").read_bytes())
            if isinstance(answer, ModuleNotFoundError):  # The installation's fault, which every job would meet.
                raise answer
            skipped = answer.skipped
            lines = output, *skipped.losses, *(f"skipped {reason}" for reason in skipped.reasons), answer.summary
            self.receipt.sign(text := "\n".join(lines).strip())
        except OSError as error:
            return Outcome(FAILED, str(error))
        return Outcome(DONE, text, skipped)

    def _in_process(self, answer_file: Path, threads: int, started: Started) -> tuple[int, str]:
        """The exit status, and all that the process printed."""
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), str(threads))
        with subprocess.Popen(
            [sys.executable, "-c", _PROGRAM], cwd=self.working_folder, env=limits | dict(os.environ),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        ) as process:  # fmt: skip
            started(process)
            try:
                output = process.communicate(pickle.dumps((self.work, self.source, self.out, answer_file)))[0]
            finally:
                process.terminate()
        return process.returncode, output.decode(errors="replace").strip()
