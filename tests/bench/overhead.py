"""What idemrun costs, beside its baselines and its peers, all in one run.

    python tests/bench/overhead.py [ROW...] [--directory DIR] [--installed VENV]

It builds the wheel and installs it in a new environment. The contenders of a row take turns, so
that a change in the machine's load falls on all of them, and each figure is a median. With no
ROW, it runs all but the two slow ones, `long_batch` and `crowd`.
"""

import argparse
import inspect
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rows

PROJECT = Path(__file__).resolve().parents[2]

# Through a small parent: a child's peak starts at that of whoever forked it.
PEAK = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)[2]
print(usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10))
"""

# A real run that notes when its last sync returned. Its command prints the time and exits.
WINDOW = """
import os, time
def timed(descriptor, sync=os.fsync):
    sync(descriptor)
    now = time.time_ns()
    os.write(2, b"%d\\n" % now)
os.fsync = timed
from idemrun.__main__ import main
main()
"""

CALLS = """
import os, statistics, sys, time
import idemrun
ledger, times = idemrun.Ledger(sys.argv[1]), []
send = ledger.once(task="t", step="s")(lambda number: {"id": number})
def timed(number):
    started = time.perf_counter()
    send(number)
    return time.perf_counter() - started
for number in range(1000):
    call, skip = timed(number), timed(number)
    times.append((sum(bare_write(sys.argv[1], bytes(700)) for _ in range(2)), call, skip))
print(*map(statistics.median, zip(*times)))
"""

# The least that keeps the promise: for each item, a durable write, the command, and another.
FLOOR = """
import os, sys, time
directory, count = sys.argv[1], int(sys.argv[2])
os.makedirs(directory, exist_ok=True)
for number in range(count):
    name = f"{os.getpid()}-{number}"
    bare_write(directory, bytes(400), name)
    os.waitpid(os.posix_spawnp("true", ["true"], os.environ), 0)
    bare_write(directory, bytes(700), name)
"""

# Records as a batch leaves them, made a month ago. Its arguments are the ledger and the batch's.
FILL_ROWS = """
import os, sys, time
from idemrun.batch import rows
from idemrun.cli.parse import command_table, parser
from idemrun.core.record import DONE, Result, Stamp, ended, intended
from idemrun.ledger import codec
os.mkdir(directory := sys.argv[1])
request = parser.parse(command_table.COMMANDS["batch"], sys.argv[2:])
for number, step in enumerate(rows.steps(request.values, request.wrapped, print)):
    stamp = Stamp(time.time() - 30 * 86400 + number, "host", "user")
    intent = intended(None, step.job().action, f"{number:032x}", stamp)
    record = ended(intent, Result(DONE, "exited 0", 0, f"id-{number}", b"id-%d" % number), stamp)
    with open(f"{directory}/{record.slug}{codec.SUFFIX}", "wb") as file:
        file.write(codec.encode(record))
"""

# Copies of a record that a real run wrote, through the installed codec.
FILL = """
import sys
from idemrun.ledger import codec
directory, count = sys.argv[1], int(sys.argv[2])
model = codec.decode(open(f"{directory}/k0.ledger.yaml", "rb").read(), "k0", "")
for number in range(1, count):
    with open(f"{directory}/k{number}.ledger.yaml", "wb") as file:
        file.write(codec.encode(model._replace(slug=f"k{number}", key=f"k{number}")))
"""


class Bench:
    def __init__(self, root, venv):
        self.root, self.python, self.idemrun = root, f"{venv}/bin/python", f"{venv}/bin/idemrun"
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(root), "TMPDIR": str(root)}
        self.env["LANG"] = "C.UTF-8"
        self._names = 0

    def fresh(self):
        """A path that nothing has used."""
        self._names += 1
        return str(self.root / f"scratch{self._names}")

    def output(self, *line):
        return subprocess.run(line, env=self.env, capture_output=True, text=True, check=True)

    def seconds(self, line, status=0):
        quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
        started = time.perf_counter()
        ended = os.waitpid(os.posix_spawnp(line[0], line, self.env, file_actions=quiet), 0)[1]
        elapsed = time.perf_counter() - started
        if os.waitstatus_to_exitcode(ended) != status:
            sys.exit(f"unexpected status {os.waitstatus_to_exitcode(ended)}: {line[:12]}")
        return elapsed

    def race(self, title, turns, contenders, statuses=None):
        """Each contender makes its next command line. The first one is the baseline.

        The first turn may have cold caches, which a median leaves out.
        """
        times = {name: [] for name in contenders}
        for _ in range(turns):
            for name, line in contenders.items():
                times[name].append(self.seconds(line(), (statuses or {}).get(name, 0)))
        medians = {name: statistics.median(found) for name, found in times.items()}
        print(f"\n{title} (median of {turns})")
        for name, median in medians.items():
            ratio = median / next(iter(medians.values()))
            print(f"  {name:44}{median * 1000:10.1f} ms{ratio:8.2f}x", flush=True)

    def floor(self, directory, count):
        return [self.python, "-c", inspect.getsource(bare_write) + FLOOR, directory, str(count)]

    def peak(self, title, *line):
        found = self.output(self.python, "-Sc", PEAK, self.idemrun, *line).stdout.strip()
        print(f"  {title:44}{found:>10} MiB")

    def peers(self, name, line):
        if shutil.which(program := name.split()[0]):
            return {name: line}
        print(f"\n{program} is not installed, so the next table leaves it out")
        return {}


def start_up(bench):
    def flock(marker):
        return [
            "flock",
            f"{marker}.lock",
            "sh",
            "-c",
            '[ -e "$0" ] || { true && : >"$0"; }',
            marker,
        ]

    def parallel(log):
        return ["parallel", "--will-cite", "--joblog", log, "--resume", "true", ":::", "1"]

    python = {"python -c pass": lambda: [bench.python, "-c", "pass"]}
    marker, log, named = bench.fresh(), bench.fresh(), bench.fresh()

    def ours(*options):
        return lambda: [bench.idemrun, *options, "--", "true"]

    skip = {
        "idemrun": ours("--key", "k"),
        "idemrun, --per day": ours("--key", "k", "--per", "day"),
        "idemrun, a derived key": ours("--task", "t", "--step", "s"),
        "idemrun, a check and a named ledger": ours("-k", "k", "--check=false", "--ledger", named),
        "idemrun --json": ours("--key", "k", "--json"),
        **bench.peers("parallel --joblog --resume", lambda: parallel(log)),
        **bench.peers("flock with a marker file", lambda: flock(marker)),
    }
    for line in skip.values():  # the first run of each
        bench.seconds(line())
    bench.race("A skip", 41, python | skip)
    bare = bench.fresh()
    first = {
        "the floor": lambda: bench.floor(bare, 1),
        "idemrun": lambda: [bench.idemrun, "--key", Path(bench.fresh()).name, "--", "true"],
        **bench.peers("parallel --joblog --resume", lambda: parallel(bench.fresh())),
        **bench.peers("flock with a marker file", lambda: flock(bench.fresh())),
    }
    bench.race("A first run of true", 41, python | first)


def small_ledger(bench):
    ledger = filled(bench, 10)
    contenders = {
        "python -c pass": lambda: [bench.python, "-c", "pass"],
        "idemrun status": lambda: [bench.idemrun, "status", "--ledger", ledger],
        "idemrun show": lambda: [bench.idemrun, "show", "k7", "--ledger", ledger],
    }
    bench.race("A ledger of 10 records", 41, contenders)


def listed(bench, count):
    path = bench.fresh()
    Path(path).write_text("".join(f"{number}\n" for number in range(count)))
    return path


def batch_line(ledger, items):
    return ["batch", "--ledger", ledger, "--key", "k{item}", "--from", items, "--", "true"]


def batch(bench, count=1000, turns=3):
    items = listed(bench, count)
    parallel = ["parallel", "--will-cite", "-j1", "-a", items, "--joblog"]
    contenders = {
        "the floor": lambda: bench.floor(bench.fresh(), count),
        "idemrun batch": lambda: [bench.idemrun, *batch_line(bench.fresh(), items)],
        "xargs -n1 true": lambda: ["sh", "-c", 'xargs -n1 true <"$0"', items],
        **bench.peers("parallel -j1 --joblog", lambda: [*parallel, bench.fresh(), "true"]),
    }
    bench.race(f"A batch of {count:,} true", turns, contenders)


def long_batch(bench):
    batch(bench, 10_000, turns=1)


def stream(bench):
    producer = ["head", "-c", str(1 << 30), "/dev/zero"]

    def wrapped():
        return ["--ledger", bench.fresh(), "--key", "k", "--", *producer]

    for where, rest in (("/dev/null", ""), ("a pipe", " | cat")):
        contenders = {
            "cat in its place": lambda rest=rest: ["sh", "-c", f'"$@" | cat{rest}', "-", *producer],
            "idemrun": lambda rest=rest: [
                "sh",
                "-c",
                f'"$@"{rest}',
                "-",
                bench.idemrun,
                *wrapped(),
            ],
        }
        bench.race(f"1 GiB of stdout, to {where}", 5, contenders)
    bench.peak("idemrun's peak memory", *wrapped())


def bare_write(directory, data, name="bare"):
    started = time.perf_counter()
    file = os.open(f"{directory}/bare.tmp", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    os.write(file, data)
    os.fsync(file)
    os.close(file)
    os.rename(f"{directory}/bare.tmp", f"{directory}/{name}")
    file = os.open(directory, os.O_RDONLY)
    os.fsync(file)
    os.close(file)
    return time.perf_counter() - started


def window(bench):
    ledger, bare, ours = bench.fresh(), [], []
    for number in range(200):
        line = ("--ledger", ledger, "--key", f"k{number}", "--", "date", "+%s%N")
        ran = bench.output(bench.python, "-c", WINDOW, *line)
        ours.append((int(ran.stderr.split()[-1]) - int(ran.stdout)) / 1e9)
        bare.append(bare_write(ledger, Path(f"{ledger}/k0.ledger.yaml").read_bytes()))
    print("\nFrom the command's exit to a durable record (200 runs)")
    for name, times in (("write, sync, rename, sync", bare), ("idemrun", ours)):
        median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[98]
        ratio = median / statistics.median(bare)
        print(f"  {name:44}{median * 1000:10.2f} ms{ratio:8.2f}x   p99 {p99 * 1000:.2f} ms")


def python_api(bench):
    line = (bench.python, "-c", inspect.getsource(bare_write) + CALLS, bench.fresh())
    bare, call, skip = map(float, bench.output(*line).stdout.split())
    print("\nA Python function on a local ledger (median of 1,000)")
    for name, seconds in (("two bare synced writes", bare), ("a call", call), ("a skip", skip)):
        print(f"  {name:44}{seconds * 1000:10.2f} ms{seconds / bare:8.2f}x")


def filled(bench, count):
    ledger = bench.fresh()
    bench.output(bench.idemrun, "--ledger", ledger, "--key", "k0", "--", "true")
    bench.output(bench.python, "-c", FILL, ledger, str(count))
    return ledger


def crowd(bench):
    few, many = filled(bench, 10), filled(bench, 1_000_000)
    os.sync()
    skip = ["--key", "k7", "--skip-exit", "9", "--", "true"]
    contenders = {
        "among 10 records": lambda: [bench.idemrun, "--ledger", few, *skip],
        "among 1,000,000": lambda: [bench.idemrun, "--ledger", many, *skip],
    }
    bench.race("A skip in a large ledger", 100, contenders, dict.fromkeys(contenders, 9))


def large_ledger(bench, count=100_000):
    ledger, sound, refused = bench.fresh(), *(Path(f"{bench.fresh()}.csv") for _ in range(2))
    # Its last row has the key of its first, so a batch validates every row and runs none.
    rows.write(refused, count + 1)
    sound.write_bytes(b"".join(refused.read_bytes().splitlines(keepends=True)[:-1]))

    def batch_of(path, *more):
        return ["--rows", str(path), "--key", "dec-{email}", *more, "--", *rows.COMMAND]

    def ours(command, *rest):
        return lambda: [bench.idemrun, command, "--ledger", ledger, *rest]

    bench.output(bench.python, "-c", FILL_ROWS, ledger, *batch_of(sound))
    os.sync()
    # No program is named `pay`, so a row that was not skipped would fail the batch.
    resume = ours("batch", *batch_of(sound, "--report", f"{bench.fresh()}.csv"))
    contenders = {"validating": ours("batch", *batch_of(refused)), "resuming with --report": resume}
    bench.race(f"{count:,} rows, all done", 1, contenders, {"validating": 125})
    for number in range(10):
        bench.seconds([bench.idemrun, "--ledger", ledger, "-k", f"d{number}", "--", "false"], 1)
    contenders = {
        "idemrun status": ours("status"),
        "idemrun log": ours("log"),
        "idemrun prune, without --apply": ours("prune", "--older-than", "7d"),
        "grep -rc": lambda: ["sh", "-c", 'grep -rc failed "$0" | cat', ledger],
    }
    bench.race(f"{count:,} records, and 10 in doubt", 3, contenders, {"idemrun status": 122})
    bench.peak("status's peak memory", "status", "--ledger", ledger)


USUAL = (start_up, small_ledger, batch, stream, window, python_api, large_ledger)
ROWS = {row.__name__: row for row in (*USUAL, long_batch, crowd)}


def install(root):
    venv, pip = root / "venv", (root / "venv/bin/pip", "--quiet", "--disable-pip-version-check")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run(
        [*pip, "install", "--upgrade", "pip"], check=True
    )  # an old launcher imports `re`
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", root, PROJECT], check=True)
    subprocess.run([*pip, "install", *root.glob("*.whl")], check=True)
    return venv


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--directory", help="on the disk to measure; needs 1 GiB, and 5 for crowd")
    parser.add_argument("--installed", help="an environment that already has the wheel")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {unknown.pop()}")
    with tempfile.TemporaryDirectory(dir=arguments.directory) as name:
        bench = Bench(Path(name), arguments.installed or install(Path(name)))
        version = bench.output(bench.python, "--version").stdout.strip()
        print(f"{platform.platform()}, {os.cpu_count()} cores, {version}")
        for row in [ROWS[name] for name in arguments.rows] or USUAL:
            row(bench)


if __name__ == "__main__":
    main()
