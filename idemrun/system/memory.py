"""Leaving enough memory to write a record, under a limit such as `ulimit -v`."""

import mmap

_FOR_THE_RECORD = 12 * 1024 * 1024


def can_spare(size: int) -> bool:
    """Whether `size` more bytes can be taken for something that a run can do without."""
    try:
        mmap.mmap(-1, size + _FOR_THE_RECORD, mmap.MAP_PRIVATE).close()  # no page is touched
    except (OSError, MemoryError):
        return False
    return True
