"""A small world for the real engine and the real store logic: users, hosts, clocks and a target.

Only the edges are stand-ins. Time is simulated, a shared ledger's bytes are in a dict, and at every
write and every pause anything else may happen: other steps, an error, a crash. `Site` judges what
the engine does by what really happened, and never by a record.
"""

import os
import random
import shutil
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from idemrun.core.action import Action
from idemrun.core.decision import Answer, Verdict
from idemrun.core.errors import Conflict, NeedsForce, Overtaken, Refused
from idemrun.core.outcome import Outcome
from idemrun.core.record import CLEARED, DONE, FAILED, HISTORY, Result
from idemrun.engine import copying, gateway, pruning, rulings, survey
from idemrun.ledger import codec
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.local import local_hold  # noqa: F401 (so that its clock is replaced too)
from idemrun.ledger.local.local_store import LocalStore
from idemrun.ledger.shared import lease
from idemrun.ledger.shared.backend import Backend, Blob, Fault
from idemrun.ledger.shared.compare_and_swap import with_nonce
from idemrun.ledger.shared.shared_store import SharedStore
from idemrun.system import durable, host
from idemrun.system.caller import Caller
from idemrun.system.home import Home

LAG, SETTLE, LEASE = 4, 5, 10  # the target commits a request within LAG
USERS = (("host-a", "one"), ("host-a", "two"), ("host-b", "one"))
# Whether the effect is made, and what the caller then sees.
ENDINGS = ((True, DONE), (True, FAILED), (False, FAILED), (False, CLEARED), (False, CLEARED))


class Crash(BaseException):
    pass


@dataclass
class Deed:
    """An effect that was made, and why making it again might be nobody's fault."""

    lands_at: float
    attempt_id: str | None = None
    succeeded: bool = False  # and its caller has seen that
    overruled: bool = False  # a person has said that it did not happen
    forgotten: bool = False  # its record was pruned, or lost in a restore
    witness: tuple | None = None  # the user who was promised a rescue copy


@dataclass
class Site:
    """A ledger, and the target that its key acts on."""

    path: Path
    blobs: dict = field(default_factory=dict)
    backups: list = field(default_factory=lambda: [{}])
    deeds: list = field(default_factory=list)
    rulings: list = field(default_factory=list)  # the notes of those that reported success
    upsets: int = 0  # how many restores, prunes and rulings of "not done" have begun or ended
    excuses: int = 0  # how many of those are under way

    def starts(self, user):
        for deed in self.deeds if not self.excuses else ():
            assert deed.overruled or deed.forgotten, "a second effect with no licence"
            assert deed.witness != user, "a second effect, in spite of a rescue copy"


class Memory(Backend):
    def __init__(self, world, site):
        self._world, self._site, self.place = world, site, f"memory:{site.path.name}"

    def locate(self, name):
        return f"{self.place}/{name}"

    def get(self, names):
        found = {name: self._site.blobs.get(name, Blob()) for name in names}
        if not self._world.has_clock:
            return found
        return {name: blob._replace(age=self.age(blob)) for name, blob in found.items()}

    def age(self, blob):
        return self._world.now - self._world.born.get(blob.version, self._world.now)

    def scan(self, suffix):
        return iter(list(self._site.blobs.items()))

    def _apply(self, blobs):
        if any(now.version != blobs[name].version for name, now in self.get(blobs).items()):
            raise Fault("lost a race")
        made = {name: Blob(self._world.token(), blob.data) for name, blob in blobs.items()}
        self._site.blobs.update(made)
        return made

    def put(self, blobs):
        if self._world.random.random() < 0.03:
            self._world.delayed.append(lambda: self._apply(blobs))
            raise Fault("no reply")
        self._world.meanwhile(Fault("down"))
        made = self._apply(blobs)
        self._world.meanwhile(Fault("the reply was lost"))
        return made


class Watched(SharedStore):
    def _look(self, slugs):
        looks = super()._look(slugs)
        for slug, blob in self.fetch(slugs).items():
            assert looks[slug].age <= self.backend.age(blob), "an attempt could be silent early"
        return looks


class World:
    def __init__(self, root, seed, shared):
        self.root, self.random, self.shared = Path(root), random.Random(seed), shared
        self.now, self.skews = 1000.0, dict.fromkeys(dict(USERS), 1.8e9)
        self.user, self.broken, self.depth, self.steps = USERS[0], False, 0, 0
        self.open, self.delayed, self.renewers, self.log = [], [], [], []
        self._numbers, self.born, self.has_clock = count(1), {}, seed % 2
        self.sites = [self._new_site(), self._new_site()]
        self._point_at(self.sites[0])

    def token(self):
        self.born[token := f"{next(self._numbers):032x}"] = self.now
        return token

    def _new_site(self):
        site = Site(self.root / f"ledger{next(self._numbers)}")
        site.path.mkdir()
        return site

    def _point_at(self, site):
        self.site = site
        (self.root / "current").unlink(missing_ok=True)
        (self.root / "current").symlink_to(site.path)

    def _home(self, user):
        return Home((f"{self.root}/{user[0]}-{user[1]}",), f"{self.root}/spare")

    def _ledger(self, site=None):
        home = self._home(self.user)
        if self.shared:
            return Ledger(Watched(Memory(self, site or self.site), home), home)
        return Ledger(LocalStore(str(site.path if site else self.root / "current")), home)

    # What may happen at any moment.

    def meanwhile(self, error=None):
        chance = self.random.random()
        if error and (self.broken or chance < 0.02):
            raise error
        if 0.02 < chance < 0.03:
            raise Crash
        if chance > 0.88 and self.depth < 3:
            self.now += self.random.choice((3, 3, 30))
            for _ in range(self.random.choice((1, 1, 2, 3))):
                self.step()

    def sleep(self, seconds):
        self.now += seconds
        if self.random.random() < 0.1:
            self.meanwhile()

    def step(self):
        steps = [step for step, weight in self.STEPS.items() for _ in range(weight)]
        step, before = self.random.choice(steps), (self.user, self.broken)
        self.user, self.broken = self.random.choice((USERS[0], *USERS)), False
        self.log.append(f"{'  ' * self.depth}{self.now:.1f} {self.user} {step.__name__}")
        self.depth, self.steps = self.depth + 1, self.steps + 1
        with suppress(Crash):
            step(self)
        self.depth -= 1
        self.user, self.broken = before
        if not self.depth:
            self._rulings_stand()

    def _say(self, *facts):
        self.log.append(f"{'  ' * self.depth}{facts}")

    def _rulings_stand(self):
        for site in (site for site in self.sites if site.rulings):
            history = self._ledger(site).store.read("k").history
            if len(history) > HISTORY:  # the oldest events go
                site.rulings.clear()
            assert set(site.rulings) <= {e.get("note") for e in history}, "a ruling was overwritten"

    def _question(self, site):
        def check(_):
            landed = any(deed.lands_at <= self.now for deed in site.deeds)
            self.meanwhile()
            return Verdict(Answer.UNKNOWN if down else Answer.THERE if landed else Answer.ABSENT)

        down, asks = self.random.random() < 0.1, self.random.random() < 0.55
        is_file = asks and self.random.random() < 0.3
        settle = self.random.choice((None, SETTLE, SETTLE))
        return Action(
            "k", "c", is_file=is_file, settle=settle, lease=LEASE
        ), check if asks else None

    @contextmanager
    def _upsetting(self, site):
        site.upsets, site.excuses = site.upsets + 1, site.excuses + 1
        try:
            yield
        finally:
            site.upsets, site.excuses = site.upsets + 1, site.excuses - 1

    def _forget(self, site):
        site.rulings.clear()
        for deed in site.deeds:
            deed.forgotten = True
            if deed.witness and not self._has_copy(deed):  # the ledger had taken it over
                deed.witness = None

    def _has_copy(self, deed):
        files = Path(self._home(deed.witness).states[0]).glob("rescue/*/*")
        return any(f'\nattemptId: "{deed.attempt_id}"' in file.read_text() for file in files)

    # The steps.

    def runs(self):
        site, (action, check) = self.site, self._question(self.site)
        upsets = site.upsets
        begun = gateway.begin(action, self._ledger(), check, Caller())
        self._say(action.is_file, action.settle, bool(check), getattr(begun, "status", "starts"))
        if isinstance(begun, Outcome):
            assert not begun.done or site.deeds, "done, with no effect"
            return
        self.open.append(entry := [site, self.user, begun, CLEARED, None])
        if upsets == site.upsets:
            site.starts(self.user)
        effect, entry[3] = self.random.choice(ENDINGS)
        self._say(begun.intent.attempt_id[-4:], effect, entry[3])
        if effect:
            lag = 0 if entry[3] == DONE else self.random.choice((0, LAG))
            entry[4] = Deed(
                self.now + lag, begun.intent.attempt_id, forgotten=upsets != site.upsets
            )
            site.deeds.append(entry[4])
        if self.random.random() < 0.6:
            self.ends(entry)

    def ends(self, entry=None):
        if not self.open:
            return
        self.open.remove(entry := entry or self.random.choice(self.open))
        site, self.user, attempt, state, deed = entry
        upsets, self.broken = site.upsets, self.random.random() < 0.3
        with attempt:
            if self.random.random() < 0.15:
                raise Crash
            outcome = attempt.finish(Result(state, state, remote_id=attempt.intent.attempt_id))
        self._say(attempt.intent.attempt_id[-4:], outcome.status, outcome.error, outcome.rescued)
        if deed is None or upsets != site.upsets or site.excuses:
            return
        deed.succeeded = state == DONE
        if outcome.error is None:
            deed.forgotten, deed.overruled = False, deed.overruled and not deed.succeeded
        elif deed.succeeded or not deed.overruled:
            deed.witness = self.user

    def _rules(self, done, force):
        site, note = self.site, self.token()
        action, upsets = Action("k", note=note), site.upsets
        ruling = rulings.Ruling(done, (done and self.random.choice((None, note))) or None, force)
        found = rulings.declare(action, self._ledger(), ruling, Caller())
        self._say(force, getattr(found, "status", "ruled"))
        stands = isinstance(found, rulings.Resolution) and found.changed
        if stands and site.upsets == upsets and site.excuses == (not done):
            site.rulings.append(note)
            return True
        return None if isinstance(found, Outcome) else False

    def does_it_by_hand(self):
        self.site.deeds.append(deed := Deed(self.now, forgotten=True))
        with suppress(Refused):
            deed.forgotten = not self._rules(done=True, force=self.random.random() < 0.8)

    def rules_not_done(self):
        site, heard = self.site, True
        with self._upsetting(site):
            try:
                heard = self._rules(done=False, force=self.random.random() < 0.6) is not None
            except (NeedsForce, Overtaken):
                heard = False
            except Refused:  # but it may have landed
                pass
            finally:
                for deed in site.deeds if heard else ():
                    deed.overruled, deed.witness = True, None

    def asks_a_check(self):
        site, (action, check) = self.site, self._question(self.site)
        with suppress(Refused):
            found = check and rulings.by_check(action, self._ledger(), check, False, Caller())
            assert not (found and found.record and found.record.state == DONE) or site.deeds

    def surveys(self):
        site = self.site
        found = survey.survey(self._ledger(), None, survey.Scope(everything=True))
        assert site.deeds or not found.totals[survey.Condition.DONE], "done, with no effect"

    def prunes(self):
        site, ledger = self.site, self._ledger()
        with suppress(Refused):
            ledger.store.sweep(apply=not self.shared)
            if old := pruning.find_old(ledger, -1e6, None):
                with self._upsetting(site):
                    try:
                        list(pruning.remove(ledger, old))
                    finally:
                        self._forget(site)
                        for deed in site.deeds if old[0].state == DONE else ():
                            deed.witness = None

    def moves_house(self):
        if self.open or self.depth > 1:
            return
        old, new = self.site, self._new_site()
        moving = copying.LedgerCopy(self._ledger(), self._ledger(new))
        with mock.patch.object(self, "meanwhile"), suppress(Refused):
            moving.run()
            assert not moving.totals[copying.Fate.FAILED]
            new.deeds, new.rulings = old.deeds, old.rulings
            for deed in new.deeds:
                if deed.witness == self.user and self._has_copy(deed):
                    deed.forgotten = deed.overruled = False
                deed.witness = None
            self.sites[self.sites.index(old)] = new
            self._point_at(new)

    def switches_ledgers(self):
        self._point_at(self.random.choice(self.sites))

    def backs_up(self):
        files = {path.name: path.read_bytes() for path in self.site.path.glob("k.*")}
        self.site.backups.append(files | {name: b.data for name, b in self.site.blobs.items()})

    def loses_the_directory(self):
        if not self.shared:
            with self._upsetting(self.site):
                shutil.rmtree(self.site.path, ignore_errors=True)
                self._forget(self.site)

    def restores(self):
        site, files = self.site, self.random.choice(self.site.backups)
        with self._upsetting(site):
            self._forget(site)
            shutil.rmtree(site.path, ignore_errors=True)
            site.path.mkdir()
            site.blobs = {name: Blob(self.token(), files[name]) for name in files if self.shared}
            for name in files if not self.shared else ():
                (site.path / name).write_bytes(files[name])

    def steps_a_clock(self):
        self.skews[self.user[0]] += self.random.choice((-3600, -10, 10, 3600))

    def time_passes(self):
        self.now += self.random.choice((1, 20))
        for renewer in self.renewers:
            if not renewer.over.is_set() and self.random.random() < 0.5:
                with suppress(Conflict, Refused):
                    renewer.writer.swap(
                        with_nonce(renewer._intent), renewer._turns(), renewer._rebase
                    )

    def a_delayed_write_lands(self):
        with suppress(Fault):
            self.delayed and self.delayed.pop(self.random.randrange(len(self.delayed)))()

    STEPS = {  # noqa: RUF012
        **{runs: 14, ends: 4, rules_not_done: 4, does_it_by_hand: 1, asks_a_check: 1, surveys: 1},
        **{prunes: 1, moves_house: 1, switches_ledgers: 1, backs_up: 2, restores: 2},
        **{loses_the_directory: 1, steps_a_clock: 4, time_passes: 1, a_delayed_write_lands: 1},
    }


@contextmanager
def _stand_ins(here):
    """`here[0]` is the world of the moment."""
    clock = SimpleNamespace(
        time=lambda: here[0].now + here[0].skews[here[0].user[0]],
        monotonic=lambda: here[0].now,
        sleep=lambda seconds: here[0].sleep(max(seconds, 0.001)),
    )

    def slowly(real, at):
        def act(*arguments):
            is_record = "/ledger" in arguments[at] and codec.SUFFIX in arguments[at]
            if is_record:
                here[0].meanwhile(OSError("broken"))
            result = real(*arguments)
            if is_record and result is None:
                here[0].meanwhile(OSError("broken"))
            return result

        return act

    ours = [module for name, module in sys.modules.items() if name.startswith("idemrun.")]
    with ExitStack() as patches:
        for owner, name, value in (
            *((module, "time", clock) for module in ours if vars(module).get("time") is time),
            (host, "uptime", lambda: here[0].now),
            (host, "_identity", lambda: here[0].user),
            (host, "token", lambda: here[0].token()),
            (durable, "sync", lambda _: None),  # these crashes lose no cache
            (durable, "create", slowly(durable.create, 0)),
            (os, "rename", slowly(os.rename, 1)),
            (codec, "decode", lru_cache(64)(codec.decode)),  # only for speed
            (lease.Renewer, "start", lambda renewer: here[0].renewers.append(renewer)),
            (lease.Renewer, "join", lambda _: None),
        ):
            patches.enter_context(mock.patch.object(owner, name, value))
        yield


def explore(root, seeds, shared, length=20):
    """Live through one short history for each seed. Returns the number of steps."""
    here, steps = [None], 0
    with _stand_ins(here):
        for seed in seeds:
            os.mkdir(directory := f"{root}/{seed}")
            world = here[0] = World(directory, seed, shared)
            try:
                while world.steps < length:
                    world.step()
            except Exception as error:
                error.add_note("\n".join([f"With the seed {seed}:", *world.log]))
                raise
            finally:
                for entry in world.open:
                    entry[2].close()
                shutil.rmtree(directory)
            steps += world.steps
    return steps
