"""A progress bar on the terminal's last line.

Commands write to the terminal directly, so Rich's live displays, which redraw at the cursor, would
mix with their prompts and erase their unfinished lines. This bar sits below a scrolling region,
where nothing else is printed.
"""

import os
import signal
from functools import cache

from rich.cells import set_cell_size
from rich.console import Console
from rich.progress_bar import ProgressBar

from idemrun.cli.render import tables
from idemrun.core.quoting import printable
from idemrun.system import stdio

_WIDTH = 20
_SAVE, _RESTORE, _ERASE = "\x1b7", "\x1b8", "\x1b[2K"
_FREE_LINE = "\x1bD\x1bM"  # down and up again, which scrolls if we were on the last line


@cache
def _rendered(halves: int) -> str:
    plain = tables.is_colourless()
    screen = Console(force_terminal=True, color_system=None if plain else "standard", width=_WIDTH)
    with screen.capture() as captured:
        screen.print(ProgressBar(2 * _WIDTH, halves, _WIDTH), end="")
    return captured.get().ljust(_WIDTH)  # without colours, Rich leaves the empty part out


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(2) == os.getpgrp()
    except OSError:  # not our controlling terminal, so no shell shares it with us
        return True


def _paint(codes: str) -> None:
    """The codes put the cursor back, so they neither begin a line nor end one."""
    stdio.try_write(2, codes.encode(), moves_cursor=False)


class Bar:
    def __init__(self) -> None:
        self._row = 0  # the terminal row that the bar is pinned to, or 0
        if signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
            signal.signal(signal.SIGTSTP, self._suspend)

    def draw(self, fraction: float, text: str) -> None:
        try:
            columns, rows = os.get_terminal_size(2)
        except OSError:  # the terminal has hung up
            return
        if rows < 3 or columns < 2 * _WIDTH or not _in_foreground():
            return
        pin = "" if rows == self._row else f"{_FREE_LINE}{_SAVE}\x1b[1;{rows - 1}r{_RESTORE}"
        self._row = rows
        text = set_cell_size(printable(text), columns - _WIDTH - 2).rstrip()
        line = f"{_rendered(int(2 * _WIDTH * fraction))} {text}"
        _paint(f"{pin}{_SAVE}\x1b[{rows};1H{_ERASE}{line}{_RESTORE}")

    def close(self) -> None:
        if self._row:
            _paint(f"{_SAVE}\x1b[r\x1b[{self._row};1H{_ERASE}{_RESTORE}")
            self._row = 0

    def _suspend(self, *_: object) -> None:
        """On Ctrl-Z, the shell gets its whole screen back."""
        self.close()
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, self._suspend)
