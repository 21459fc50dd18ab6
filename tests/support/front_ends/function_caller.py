"""A user's program that calls one decorated function. It exits as the command line would."""

import json
import subprocess
import sys

import idemrun

STATUSES = {
    idemrun.Unrecorded: 120,
    idemrun.Busy: 121,
    idemrun.CannotTell: 121,
    idemrun.InDoubt: 122,
    idemrun.Refused: 125,
}


class Rejected(Exception):
    """`post` gave the status that means that nothing happened."""


def post(name, text):
    process = subprocess.run(["post", name, text], stdout=subprocess.PIPE, text=True)
    if process.returncode == harmless_status:
        raise Rejected
    process.check_returncode()
    return process.stdout.strip()


def look(name, text):
    status = subprocess.run(["sh", "-c", check, "sh", name, text]).returncode
    if status > 1:
        raise ConnectionError
    return status == 0


def decorator(**keywords):
    ledger = idemrun.Ledger()
    if kind == "once":
        return ledger.once("post-{name}", **keywords)
    keywords = {"task": "t", "step": "post", "content": lambda name, _: name, "wait": 0, **keywords}
    if kind == "serial":
        return ledger.once(serial=True, **keywords)
    return ledger.tool(once=True, on_stop=sys.exit, **keywords)


kind, name, text, options = *sys.argv[1:4], json.loads(sys.argv[4])
check, harmless_status = options.pop("check", None), options.pop("no-effect-on", None)
try:
    once = decorator(check=check and look, no_effect_on=Rejected, **options)
    print(once(post)(name, text))
except idemrun.Error as error:
    print(error, file=sys.stderr)
    sys.exit(STATUSES[type(error)])
except (Rejected, subprocess.CalledProcessError):
    sys.exit(1)
