"""Whether this process would see an attempt's lock, if the attempt still held it.

On a network or FUSE file system, a lock may be known only to the mount that it was taken through.
So an attempt there notes its mount in its record. Seen through any other mount, the lack of a lock
proves nothing, and the attempt is silent, as one on another host is on a shared ledger.
"""

import os

from idemrun.core.record import ATTEMPTING, Record
from idemrun.ledger.local.directory import Directory
from idemrun.system import mounts

MOUNT = "lockedOn"  # a detail of an attempt that may be at work: its mount's id, or else:
_OVER = "over"  # a process that could see its lock has found it ended
_LOST = "lost"  # its record was rewritten through another mount, which removes its lock files


def _mount(files: Directory) -> str | None:
    return mounts.mount_id(files.real) if files.unsure_file_system else None


def marked(files: Directory, at_work: Record) -> Record:
    """The record of an attempt of ours whose processes may be running."""
    mount = _mount(files)
    return at_work.detailed({MOUNT: mount}) if mount else at_work


def is_out_of_sight(files: Directory, record: Record) -> bool:
    """For an unsettled record whose lock was not found: whether it may be at work even so."""
    theirs = record.details.get(MOUNT)
    # A failure has no time of ending while processes of its command are still running.
    has_ended = record.state != ATTEMPTING and record.ended_at is not None
    if theirs == _OVER or (theirs is None and has_ended):
        return False
    if theirs != _mount(files):
        return True
    # Someone who could not see the lock may have removed the file that it is on.
    is_missing = record.state == ATTEMPTING and not os.path.exists(files.live(record))
    return theirs is not None and is_missing


def rewritten(files: Directory, stored: Record, record: Record) -> Record:
    """The `record` as it is to be written in place of `stored`, which is about the same attempt.

    Writing it removes the files that the attempt may hold locks on, so what those files could
    still show must go into the record.
    """
    if record.settled:
        return record
    if is_out_of_sight(files, stored):
        return record.detailed({MOUNT: _LOST})
    return record.detailed({MOUNT: _OVER}) if MOUNT in record.details else record
