"""A file system in an image of our own, whose power can be cut. It needs root and loop devices."""

import fcntl
import os
import signal
import struct
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

SIZES = {"ext4": 64 << 20, "xfs": 320 << 20}  # the least that xfs takes; the files are sparse
_SHUTDOWN, _WITHOUT_FLUSHING_THE_LOG = 0x8004587D, 2


class CannotMount(Exception):
    pass


class Image:
    def __init__(self, kind, mount_point):
        self.path = Path(mount_point)
        self.path.mkdir(exist_ok=True)
        in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        descriptor, name = tempfile.mkstemp(prefix="idemrun-", suffix=".img", dir=in_memory)
        self._file = os.path.realpath(name)
        os.ftruncate(descriptor, SIZES[kind])
        os.close(descriptor)
        try:
            subprocess.run([f"mkfs.{kind}", "-q", self._file], check=True, capture_output=True)
            self._mount()
        except (OSError, subprocess.CalledProcessError) as error:
            os.unlink(self._file)
            raise CannotMount(f"cannot mount an image of {kind} here: {error}") from None

    def _mount(self):
        line = ["mount", "-o", "loop", self._file, self.path]
        subprocess.run(line, check=True, capture_output=True)

    def _unmount(self):
        """A process that was killed may take a moment to let go of its files."""
        deadline = time.monotonic() + 60
        while subprocess.run(["umount", self.path], capture_output=True).returncode:
            assert time.monotonic() < deadline, f"{self.path} stays busy"
            time.sleep(0.02)

    def _shut_down(self):
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            device = os.fstat(descriptor).st_dev
            loop = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/loop/backing_file")
            if loop.read_text().strip() != self._file:
                raise RuntimeError(f"{self.path} is not our image, so it must not be shut down")
            fcntl.ioctl(descriptor, _SHUTDOWN, struct.pack("I", _WITHOUT_FLUSHING_THE_LOG))
        finally:
            os.close(descriptor)

    def cut_power(self, leader=None):
        """Lose all that was not synced, end the process group of `leader`, and mount again."""
        if leader:
            with suppress(ProcessLookupError):
                os.killpg(leader.pid, signal.SIGSTOP)
        self._shut_down()
        if leader:
            with suppress(ProcessLookupError):
                os.killpg(leader.pid, signal.SIGKILL)
            leader.wait()
        self._unmount()
        self._mount()

    def close(self):
        subprocess.run(["umount", "--lazy", self.path], check=True)
        os.unlink(self._file)
