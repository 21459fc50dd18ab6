"""The driver for a function under `idemrun.Ledger.once` or `tool`."""

import json

from support import released
from support.front_ends.base import FrontEnd
from support.sandbox import FUNCTION_CALLER


class PythonFunction(FrontEnd):
    lacks = frozenset({"input", "need-id", "id-regex", "verify", "no-effect-if", "exists-if"})
    decorator = "once"

    def launch(self, names, text, options):
        (name,) = names
        env = released.importing(self.program)
        arguments = (self.decorator, name, text, json.dumps(options))
        return self.box.spawn(*FUNCTION_CALLER, *arguments, env=env, may_fork=True)


class SerialFunction(PythonFunction):
    """It always keeps its check's data, and has no option to say otherwise."""

    lacks = PythonFunction.lacks | {"no-evidence"}
    decorator = "serial"

    def launch(self, names, text, options):
        return super().launch(names, text, {n: v for n, v in options.items() if n != "recheck"})


class FunctionToolOnce(SerialFunction):
    decorator = "tool"

    def finish(self, process):
        return super().finish(process)._replace(status=None)
