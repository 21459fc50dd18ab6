"""The driver for a function under `idemrun.Ledger.once`."""

import json

from support import released
from support.front_ends.base import FrontEnd
from support.sandbox import FUNCTION_CALLER


class PythonFunction(FrontEnd):
    lacks = frozenset({"input", "need-id", "id-regex", "verify", "no-effect-if", "exists-if"})

    def launch(self, names, text, options):
        (name,) = names
        env = released.importing(self.program)
        arguments = (name, text, json.dumps(options))
        return self.box.spawn(*FUNCTION_CALLER, *arguments, env=env, may_fork=True)
