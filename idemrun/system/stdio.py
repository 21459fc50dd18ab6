"""The standard descriptors, which may be closed, broken, full or non-blocking."""

import os

# For stdout and stderr, whether the last byte that we wrote was not a newline. The latest is last.
_is_unended: dict[int, bool] = {}


def plug_closed() -> None:
    """Fill the gaps of closed descriptors, or the next file opened would receive our messages.

    The plugs cannot be written and close on exec, so they still act as closed.
    """
    while (plug := os.open(os.devnull, os.O_RDONLY)) <= 2:
        pass
    os.close(plug)


def write_all(descriptor: int, data: bytes | memoryview, moves_cursor: bool = True) -> None:
    view = memoryview(data)
    if view and moves_cursor and descriptor in (1, 2):
        _is_unended.pop(descriptor, None)
        _is_unended[descriptor] = view[-1] != ord("\n")
    while view:
        try:
            view = view[os.write(descriptor, view) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])


def try_write(
    descriptor: int, data: bytes | memoryview, moves_cursor: bool = True
) -> OSError | None:
    try:
        write_all(descriptor, data, moves_cursor)
    except OSError as error:
        return error
    return None


def fresh_line() -> bytes:
    """What must start a message, so that it does not run on from our output on the terminal."""
    on_terminal = [unended for each, unended in list(_is_unended.items()) if os.isatty(each)]
    return b"\n" if on_terminal and on_terminal[-1] and os.isatty(2) else b""


def loss(error: OSError | None) -> tuple[str, ...]:
    """The warning for stdout that could not be written. A reader that just left needs none."""
    if error is None or isinstance(error, BrokenPipeError):
        return ()
    return (f"output was lost, because stdout cannot be written: {error.strerror}",)
