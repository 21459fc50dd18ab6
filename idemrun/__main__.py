"""The entry point of `idemrun` and `python -m idemrun`."""

import _signal  # type: ignore[import-not-found]  # `signal` would import half the library
import gc
import os
import sys


def main() -> None:
    """Never returns: nothing is buffered, and tearing the interpreter down takes milliseconds."""
    gc.disable()  # imports make many objects and no garbage
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # no traceback before we listen
    from idemrun.skip import skip

    if (status := skip(sys.argv[1:])) is None:
        from idemrun.cli.dispatch import dispatch

        status = dispatch(sys.argv[1:])
    os._exit(status)


if __name__ == "__main__":
    main()
