"""Drivers for the front ends whose effect is a process."""

from support.front_ends.base import FrontEnd, with_arguments


def _words(options):
    return [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()
    ]


class SingleRun(FrontEnd):
    def launch(self, names, text, options):
        (name,) = names
        words = _words(with_arguments(options, f"{name} {text}"))
        return self.spawn("--key", f"post-{name}", *words, "--", "post", name, text)


class BatchItem(FrontEnd):
    takes_a_list = True
    mode = ()

    def launch(self, names, text, options):
        rows = "".join(f"{name},{text}\n" for name in names)
        (self.box.work / "rows.csv").write_text(f"name,text\n{rows}")
        words = _words(with_arguments(options, '"$IDEMRUN_ROW_NAME" "$IDEMRUN_ROW_TEXT"'))
        batch = ("batch", "--rows", "rows.csv", "--key", "post-{name}", *self.mode)
        return self.spawn(*batch, *words, "--", "post", "{name}", "{text}")


class KeepGoingItem(BatchItem):
    mode = ("--keep-going",)


class PlanStep(FrontEnd):
    takes_a_list = True

    _COMMAND_LINE_ONLY = ("accept-changes", "reconcile", "dry-run", "json")

    def launch(self, names, text, options):
        flags = [f"--{name}" for name in self._COMMAND_LINE_ONLY if options.pop(name, False)]
        steps = [
            {"key": f"post-{name}", "run": ["post", name, text]}
            | with_arguments(options, f"{name} {text}")
            for name in names
        ]
        return self.spawn("batch", "--plan", self.write("plan.yaml", {"steps": steps}), *flags)


class GuardedCall(FrontEnd):
    verb, mode = "guard", ()
    lacks = frozenset({"input"})  # a rule's input is part of its key

    def launch(self, names, text, options):
        (name,) = names
        rule = {"name": "post", "match": "post", "identity": 'echo "$1"', "wait": 0, **options}
        rules = self.write("rules.yaml", {"rules": [rule]})
        guard = (self.verb, "--task", "t", "--rules", rules, *self.mode)
        return self.spawn(*guard, "--", "post", name, text)


class RuledRun(GuardedCall):
    """A run with no key, which takes its options from the same rule."""

    verb = "run"


class GuardedSerially(GuardedCall):
    mode = ("--serial",)


class GuardedOnce(GuardedCall):
    mode = ("--once", "post")
