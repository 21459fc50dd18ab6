"""Starting a side thread, on a system that may be out of threads or of memory."""

import _thread
from collections.abc import Callable

_PATIENCE = 5.0


def start(work: Callable[[], object]) -> bool:
    """Run `work` in a thread that ends with the process. False means that it will never run.

    Short of memory, a new thread can die before its first line. `threading.Thread.start` would
    then wait for ever. Here the thread and its starter race for `claim`, so both know who won.
    """
    claim, begun = _thread.allocate_lock(), _thread.allocate_lock()
    begun.acquire()

    def run() -> None:
        if claim.acquire(blocking=False):
            begun.release()
            work()

    try:
        _thread.start_new_thread(run, ())
    except (RuntimeError, MemoryError):
        return False
    return begun.acquire(timeout=_PATIENCE) or not claim.acquire(blocking=False)
