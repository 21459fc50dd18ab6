"""Hosts work through the same keys while they are killed and frozen, and their store fails.

    python tests/bench/storm.py [postgres] [minio] [http] [--seconds N] [--hosts N] [--seed N]

Each key's command appends it to a file. Even keys have a check and a --settle that outlasts any
freeze, so hosts take them over from each other. Odd keys have neither, so nothing but the record
stands between them and a duplicate. Afterwards every key is run with its check, and must have had
one effect. An effect or a `done` record that is missing after an exit 0 counts as lost.

PostgreSQL is restarted with `-m immediate`, and MinIO with `kill -9`. `http` is git behind its HTTP
backend, which has no process to restart: its front drops every connection for that time instead.
Exits 1 if anything is duplicated or lost.
"""

import argparse
import os
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from rig import fresh
from ruamel.yaml import YAML

from support.ledgers import SUFFIX

EFFECT = 'sleep 0.1; echo "$IDEMRUN_KEY" >> "$TARGET"; sleep 0.1'
COMMAND = ("--", "sh", "-c", f"touch started; {EFFECT}")
CHECK = ("--check", 'grep -qx "$IDEMRUN_KEY" "$TARGET"')
LEASE, LONGEST_FREEZE, SETTLE = 2, 4, 8
DROPPED = 0.1  # of the replies to writes, and a tenth of that of all others


class Storm:
    def __init__(self, ledger, hosts, seed):
        self.ledger, self.chance = ledger, random.Random(seed)
        self.hosts = [ledger.host(f"host{n}") for n in range(hosts)]
        self.over, self.down = threading.Event(), False
        self.newest, self.running = 0, {}
        self.tried, self.told_done, self.told_too_soon = set(), set(), set()
        self.faults, self.statuses = Counter(), Counter()

    def link(self, request, store):
        if self.down:
            return None
        reply = store(request)
        if not self.over.is_set() and self.chance.random() < DROPPED / (request.writes or 10):
            self.faults[f"replies to {'writes' if request.writes else 'reads'} dropped"] += 1
            return None
        return None if self.down else reply

    def work(self, host):
        while not self.over.is_set():
            left = sorted(self.tried - self.told_done)
            first = self.chance.choice(left) if left and self.chance.random() < 0.2 else self.newest
            keys = [first, first + 2, first + 4][: self.chance.choice((1, 1, 3))]
            self.tried.update(keys)
            options = () if first % 2 else (*CHECK, "--settle", SETTLE)
            named = ("batch", "--key", "{item}", *keys) if keys[1:] else ("--key", first)
            self.running[host] = host.start(*named, "--lease", LEASE, *options, *COMMAND)
            result = self.running[host].finish()
            assert "Traceback" not in result.stderr, result.stderr
            (host.work / "started").unlink(missing_ok=True)
            self.statuses[result.status] += 1
            if result.status == 0:
                self.told_done.update(keys)
                self.told_too_soon.update(set(keys) - set(map(int, host.lines())))
            self.newest = max(self.newest, first + 1)

    def kill(self, process):
        process.crash()
        self.faults["hosts killed"] += 1

    def freeze(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGSTOP)
            self.faults["hosts frozen"] += 1
            time.sleep(self.chance.uniform(0.5, LONGEST_FREEZE))
            os.killpg(process.pid, signal.SIGCONT)

    def restart(self, _):
        server, self.down = getattr(self.ledger, "server", None), True
        if server:
            self.down = False
            server.crash()
        time.sleep(self.chance.uniform(0.5, 3))
        if server:
            server.start()
        self.down = False
        self.faults["restarts of the store"] += 1

    def victim(self, mid_command):
        """Most of a run is its start-up, where a fault shows little."""
        for _ in range(100):
            for host in self.chance.sample(self.hosts, len(self.hosts)):
                if (process := self.running.get(host)) is None or process.returncode is not None:
                    continue
                if not mid_command or (host.work / "started").exists():
                    return process
            time.sleep(0.02)
        return None

    def rage(self, seconds):
        self.ledger.proxy.rule, end = self.link, time.monotonic() + seconds
        with ThreadPoolExecutor(len(self.hosts)) as pool:
            try:
                workers = [pool.submit(self.work, host) for host in self.hosts]
                while time.monotonic() < end:
                    time.sleep(self.chance.uniform(0.3, 1.2))
                    (fault,) = self.chance.choices(
                        (self.kill, self.freeze, self.restart), (8, 2, 1)
                    )
                    if victim := self.victim(mid_command=self.chance.random() < 0.6):
                        fault(victim)
            finally:
                self.over.set()
            for worker in workers:
                worker.result()

    def reckon(self):
        """Prints what came of it. Returns whether anything was duplicated or lost."""
        files, yaml = self.ledger.files(), YAML(typ="safe")
        records = {key: yaml.load(files.get(f"{key}{SUFFIX}", b"{}")) for key in self.tried}
        done = {key for key, record in records.items() if record.get("state") == "done"}
        doubt = [key for key, record in records.items() if record and key not in done]
        again = sum(record.get("attempt", 0) > 1 for record in records.values())
        last = self.ledger.host("afterwards")
        last.run("status")  # watches every lease at once
        recover = ("batch", "--key", "{item}", "--settle", "0", "--wait", "1m", *CHECK)
        last.run(*recover, *sorted(self.tried), *COMMAND).expect(0)
        effects = Counter(map(int, last.lines()))
        twice = sorted(key for key, count in effects.items() if count > 1)
        lost = sorted(self.told_too_soon | (self.told_done - done) | (self.tried - effects.keys()))
        print("  faults:", ", ".join(f"{n} {what}" for what, n in sorted(self.faults.items())))
        print("  runs by status:", dict(sorted(self.statuses.items())))
        print(f"  {len(self.tried)} keys, {again} taken over, {len(doubt)} left in doubt")
        print(f"  {len(twice)} duplicated, {len(lost)} lost", *twice, *lost, flush=True)
        return bool(twice or lost)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("stores", nargs="*", default=["postgres", "minio", "http"])
    parser.add_argument("--seconds", type=float, default=120, help="for each store")
    parser.add_argument("--hosts", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    given, failed = parser.parse_args(), False
    for kind in given.stores:
        print(f"{kind}: {given.hosts} hosts for {given.seconds:g} s", flush=True)
        with fresh(kind, proxied=True) as ledger:
            storm = Storm(ledger, given.hosts, given.seed)
            storm.rage(given.seconds)
            failed |= storm.reckon()
    return failed


if __name__ == "__main__":
    sys.exit(main())
