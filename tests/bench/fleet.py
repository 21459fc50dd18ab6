"""What shared ledgers cost at size, on loopback.

    python tests/bench/fleet.py [ROW ...]

Rows: batch, status, resume, among, and bulk_STORE for local, git, http, postgres and minio. Each
takes up to 2 minutes, and bulk_http and bulk_minio up to 5. Exits 1 if a target is missed.
"""

import statistics
import subprocess
import sys
import time
from functools import partial

from rig import fresh

from idemrun.ledger import codec

from support.git import git
from support.sandbox import IDEMRUN

missed = []


def timed(box, *arguments, status=0):
    began = time.perf_counter()
    done = subprocess.run(
        [IDEMRUN, *map(str, arguments)], env=box.env, cwd=box.work, capture_output=True
    )
    assert done.returncode == status, done.stderr
    return time.perf_counter() - began


def medians(turns, *contenders):
    """They take turns, after one turn to warm up."""
    times = [[contender(turn) for contender in contenders] for turn in range(turns + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def report(work, figures, value, target):
    missed.extend([work] * (value > target))
    verdict = "MISSED" if value > target else "met"
    print(f"{work}: {figures}: {value:.2f}, at most {target}: {verdict}", flush=True)


def real_records(box, count):
    """A directory with copies of a record that idemrun wrote, for the keys k0, k1 and so on."""
    directory = box.root / f"records-{count}"
    timed(box, "--ledger", directory, "-k", "k0", "--", "true")
    record = codec.decode((directory / f"k0{codec.SUFFIX}").read_bytes(), "k0", "")
    for key in (f"k{n}" for n in range(count)):
        data = codec.encode(record._replace(slug=key, key=key))
        (directory / f"{key}{codec.SUFFIX}").write_bytes(data)
    return directory


def a_batch(box, count, prefix, *options):
    return timed(box, "batch", *options, "--key", prefix + "{item}", *range(count), "--", "true")


def batch():
    with fresh("local") as local, fresh("postgres") as shared:
        base, ours = medians(
            5,
            lambda turn: a_batch(local.box, 1000, f"t{turn}-"),
            lambda turn: a_batch(shared.box, 1000, f"t{turn}-"),
        )
    figures = f"{ours:.2f} ms an item with start-up, against {base:.2f} ms locally"
    report("A batch of 1,000 on PostgreSQL", figures, ours / base, 2)


def status():
    with fresh("postgres", proxied=True) as ledger:
        box = ledger.box
        box.run("-k", "k", "--", "echo", "the-id").expect(0)
        ledger.sql(
            "INSERT INTO idemrun.records SELECT ledger, n || name, data, "
            "sent_at, written_at, server_start, seal, seal_of "
            "FROM idemrun.records, generate_series(1, 999989) n"
        )
        for n in range(10):
            box.run("-k", f"doubt-{n}", "--", "false").expect(1)
        ledger.sql("VACUUM ANALYZE")  # as autovacuum does within a minute
        ledger.proxy.replies.clear()
        totals = box.run("status", "--json").expect(122).json["totals"]
        assert (totals["done"], totals["in_doubt"]) == (999_990, 10)
        fetched = b"".join(ledger.proxy.replies).count(b"the-id")
        direct = ledger.url(f"127.0.0.1:{ledger.server.port}")
        (seconds,) = medians(7, lambda _: timed(box, "status", "--ledger", direct, status=122))
    report("status of 1,000,000 on PostgreSQL", "seconds", seconds, 1)
    report("status of 1,000,000 on PostgreSQL", "settled records fetched", fetched, 0)


def resume():
    for kind in ("git", "http", "postgres"):
        with fresh(kind) as ledger:
            box, source = ledger.box, real_records(ledger.box, 2000)
            timed(box, "copy", "--from", source, "--to", ledger.given)
            base, ours = medians(
                5,
                lambda _, box=box, source=source: a_batch(box, 2000, "k", "--ledger", source),
                lambda _, box=box: a_batch(box, 2000, "k"),
            )
        figures = f"{ours:.2f} s, against {base:.2f} s locally"
        report(f"Resuming 2,000 done items on {kind}", figures, ours / base, 3)


def bulk(kind):
    def costs(count):
        with fresh(kind) as ledger:
            box, source = ledger.box, real_records(ledger.box, count)
            found = {"copy": timed(box, "copy", "--from", source, "--to", ledger.given)}
            if kind in ("git", "http"):
                git(box, "-C", ledger.origin, "pack-refs", "--all")  # as a server's upkeep does
            found["status"] = timed(box, "status")
            found["status --all"] = timed(box, "status", "--all", "--json")
            assert box.run("status", "--json").json["totals"]["done"] == count
            found["prune"] = timed(box, "prune", "--older-than", "0", "--apply")
            assert box.run("status", "--json").json["totals"]["done"] == 0
            return found

    few, many = costs(1000), costs(10_000)
    for work in few:
        figures = f"{many[work]:.1f} s, against {few[work]:.1f} s for 1,000"
        report(f"{work} of 10,000 on {kind}", figures, many[work] / few[work], 15)


def among():
    with fresh("git") as ledger:
        box = ledger.box

        def a_run(when):
            (seconds,) = medians(7, lambda n: timed(box, "-k", f"{when} {n}", "--", "true"))
            print(f"A run on git {when}: {seconds:.2f} s", flush=True)

        a_run("in an empty ledger")
        timed(box, "copy", "--from", real_records(box, 10_000), "--to", ledger.given)
        a_run("among 10,000 keys")
        git(box, "-C", ledger.origin, "gc", "--quiet")
        a_run("among 10,000 keys, after git gc")


if __name__ == "__main__":
    rows = {row.__name__: row for row in (batch, status, resume, among)}
    for kind in ("local", "git", "http", "postgres", "minio"):
        rows[f"bulk_{kind}"] = partial(bulk, kind)
    if unknown := set(sys.argv[1:]) - rows.keys():
        sys.exit(f"no row {', '.join(unknown)}; there are: {', '.join(rows)}")
    for name in sys.argv[1:] or rows:
        rows[name]()
    sys.exit(bool(missed))
