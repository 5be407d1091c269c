"""The faults that strike the deployment, and the time that sending takes to resume after each."""

import logging
import math
import random
import signal
import time
from collections import Counter
from collections.abc import Callable, Collection
from itertools import cycle, product

from benchmarks.faults.stage.deployment import Deployment
from benchmarks.faults.stage.receivers import BOTS, FIRST_BOT, MAIL, SECOND_BOT, SENDERS
from benchmarks.faults.traffic.notes import MARKER, Notes, Recovery
from benchmarks.faults.traffic.workload import Workload
from benchmarks.rig import Process, until
from db.core.connection import Row, scalar
from sandbox import faults

log = logging.getLogger(__name__)

RESUMES_WITHIN = 30
# Longer than a notification with a fallback waits for a held sender.
_LONG_HOLD = 301
# Until the hold after a refusal is over, or probed.
_REFUSAL_HOLD = 61
_PAST_A_LEASE = 31
_PATIENCE = 180

# Publishes the step's notifications, with some for the sender that it is given.
Publish = Callable[[str | None], None]


class Disasters:
    """Each publishes its step's notifications itself, so that it strikes while they are going out."""

    def __init__(
        self,
        at: Deployment,
        workload: Workload,
        call: Callable[[int], None],
        notes: Notes,
        publish: Publish,
        wait_for_quiet: Callable[[], None],
        rng: random.Random,
    ) -> None:
        self.done: Counter[str] = Counter()
        self.seconds = 0.0
        self._at, self._workload, self._call, self._notes, self._publish = at, workload, call, notes, publish
        self._receivers, self._telegram, self._mail = at.receivers, at.receivers.telegram, at.receivers.mail
        self._victims, self._rng = cycle(rng.sample(SENDERS, len(SENDERS))), rng
        self._wait_for_quiet = wait_for_quiet
        # The sender of each witness's message that waits for the end of the fault, by its key.
        self._waiting: dict[str, str] = {}
        self._all = {
            "workers killed": self._kill,
            "workers frozen past their lease": self._freeze,
            "gateways killed": self._kill_gateway,
            "database crashes": self._crash_database,
            "standbys promoted": self._fail_over,
            "full disks": self._fill_disk,
            "runs of lost commit replies": self._lose_commits,
            "tokens replaced": self._swap_token,
            "tokens refused for a while": self._refuse_token,
            "outages of Telegram": self._outage,
            "long outages of a quiet Telegram": self._quiet_outage,
            "runs of 502s on sends alone": self._fail_sends,
            "runs of 502s on a quiet bot's sends": self._fail_quiet_sends,
            "logins refused by the mail server": self._refuse_login,
            "outages of the mail server": self._mail_outage,
        }
        if not at.cluster.disk_can_fill:
            log.warning("Leaving out the full disk, which needs Linux and a C compiler")
            del self._all["full disks"]

    @property
    def names(self) -> list[str]:
        return list(self._all)

    def strike(self, name: str) -> None:
        began = time.monotonic()
        self._all[name]()
        self.done[name] += 1
        ended_at = self._telegram.now()
        seconds = self._time_to_resume(ended_at)
        self._notes.waits += self._waits(name, ended_at)
        self._notes.recoveries += [Recovery(name, sender, seconds.get(sender, math.inf)) for sender in SENDERS]
        if len(seconds) < len(SENDERS):
            log.warning("%s: sending did not resume in time. The senders: %s", name, self._standing())
            self._telegram.skip(_REFUSAL_HOLD)
        else:
            log.info("%s: sending resumed after %.1f s", name, max(seconds.values()))
        self._at.wait_until_ready()
        self.seconds += time.monotonic() - began

    def _standing(self) -> list[Row]:
        query = """
            SELECT s.name, (tellwell.hold_of(s, now)).reason AS hold, now - c.refused_at AS since_refusal,
                   now - c.probe_claimed_at AS since_probe, now - c.probed_at AS since_answer, c.probe_error
              FROM tellwell.senders AS s, tellwell.current_credential(s.name) AS c, tellwell.now() AS now
        """
        return self._at.conn.execute(query).fetchall()

    def _time_to_resume(self, ended_at: float) -> dict[str, float]:
        """In real time: the clock is not moved meanwhile. A scripted fault can meet a message, so more follow."""
        keys, seconds = set[str](), dict[str, float]()
        again_at = ended_at
        while len(seconds) < len(SENDERS) and self._telegram.now() < ended_at + RESUMES_WITHIN + 1:
            waiting = [sender for sender in SENDERS if sender not in seconds]
            if self._telegram.now() >= again_at:
                keys.update(self._workload.tell_a_witness(self._at.conn, sender) for sender in waiting)
                again_at = self._telegram.now() + 1
            time.sleep(0.2)
            for sender in waiting:
                seen = self._receivers.witnessed(sender)
                if times := [each.at for each in seen if keys.intersection(MARKER.findall(each.text))]:
                    seconds[sender] = min(times) - ended_at
        return seconds

    def _leave_waiting(self, senders: Collection[str], *kinds: str) -> None:
        for sender, kind in product(senders, kinds):
            self._waiting[self._workload.tell_a_witness(self._at.conn, sender, kind)] = sender

    def _waits(self, fault: str, ended_at: float) -> list[Recovery]:
        waiting, self._waiting, arrived = self._waiting, {}, dict[str, float]()
        while True:
            for sender in set(waiting.values()):
                for seen in self._receivers.witnessed(sender):
                    arrived |= dict.fromkeys(set(MARKER.findall(seen.text)) - arrived.keys(), seen.at - ended_at)
            if waiting.keys() <= arrived.keys() or self._telegram.now() > ended_at + RESUMES_WITHIN:
                return [Recovery(fault, sender, arrived.get(key, math.inf)) for key, sender in waiting.items()]
            time.sleep(0.2)

    def _keep_busy(self, senders: Collection[str], *, until_: Callable[[], object]) -> None:
        """The step's own notifications may all be for people who are out of reach."""
        for _ in range(_PATIENCE):
            try:
                until(until_, timeout=1, every=0.03)
            except TimeoutError:
                for sender in senders:
                    self._workload.tell_a_witness(self._at.conn, sender)
            else:
                return
        raise TimeoutError(f"{' and '.join(senders)} did not meet the fault")

    def _catch_a_worker_in_flight(self) -> tuple[Process, faults.Held]:
        """With a request of each sender in turn."""
        sender = next(self._victims)
        held = self._receivers.hold_answers(sender)
        self._publish(sender)
        self._keep_busy([sender], until_=held.arrived.is_set)
        query = """
            SELECT worker FROM tellwell.attempts JOIN tellwell.deliveries ON id = delivery_id
             WHERE sender = %s AND lease_until IS NOT NULL ORDER BY lease_until DESC LIMIT 1
        """
        name, workers = scalar(self._at.conn, query, [sender]) or "", self._at.workers
        return next((each for each in workers if f":{each.pid}:" in name), workers[0]), held

    def _kill(self) -> None:
        worker, held = self._catch_a_worker_in_flight()
        worker.kill()
        worker.wait()
        held.release()
        self._at.replace(worker)

    def _freeze(self) -> None:
        worker, held = self._catch_a_worker_in_flight()
        worker.send_signal(signal.SIGSTOP)
        try:
            held.release()
            self._telegram.skip(_PAST_A_LEASE)
            lapsing = "SELECT true FROM tellwell.attempts WHERE lease_until <= tellwell.now()"
            until(lambda: not scalar(self._at.conn, lapsing), timeout=_PATIENCE)
            if self._rng.random() < 0.5:
                # Long enough for another worker to have repeated its requests.
                self._telegram.skip(_PAST_A_LEASE)
                time.sleep(2)
        finally:
            worker.send_signal(signal.SIGCONT)

    def _kill_gateway(self) -> None:
        """With some of its callers answered, and some waiting."""
        self._publish(None)
        self._call(6)
        time.sleep(0.1)
        self._at.gateway.kill()
        self._at.gateway.wait()
        self._at.replace(self._at.gateway)

    def _crash_database(self) -> None:
        _, held = self._catch_a_worker_in_flight()
        self._at.cluster.crash()
        held.release()
        self._call(2)
        self._at.cluster.bring_up()
        self._at.reconnect()

    def _fail_over(self) -> None:
        cluster = self._at.cluster
        cluster.add_standby()
        # Workers note this every second. Before they have, a failover rightly counts as one that may lose writes.
        until(lambda: scalar(self._at.conn, "SELECT is_synchronous FROM tellwell.pulse"), timeout=120)
        _, held = self._catch_a_worker_in_flight()
        cluster.crash()
        held.release()
        cluster.turn_to_standby()
        self._call(2)
        # Every process gets to connect to a server that is still read-only.
        time.sleep(2)
        cluster.promote()
        self._at.reconnect()

    def _fill_disk(self) -> None:
        """First no table can grow, while the server runs on. Then its log cannot either, and it stops."""
        _, held = self._catch_a_worker_in_flight()
        with self._at.cluster.full_disk():
            held.release()
            self._call(6)
            time.sleep(3)
            self._at.cluster.use_up_the_log()
            time.sleep(1)
        # A recovery that began without space may be about to fail.
        time.sleep(0.5)
        self._at.cluster.bring_up()
        self._at.reconnect()

    def _lose_commits(self) -> None:
        self._at.relay.replies_to_lose += 6
        self._publish(None)

    def _swap_token(self) -> None:
        token = self._telegram.replace_token()
        self._publish(FIRST_BOT)
        self._wait_for_hold([FIRST_BOT], "token_refused")
        self._leave_waiting([FIRST_BOT], "message", "feed")
        self._receivers.mend()
        self._at.token_file.write_text(token)
        self._notes.secrets.append((FIRST_BOT, token))

    def _refuse_token(self) -> None:
        bot = self._receivers.bots[SECOND_BOT]
        bot.revoke_token()
        self._publish(SECOND_BOT)
        self._wait_for_hold([SECOND_BOT], "token_refused")
        self._leave_waiting([SECOND_BOT], "message", "feed")
        self._outlast_patience(SECOND_BOT)
        self._receivers.mend()
        bot.restore_token()
        self._sit_out_refusal(SECOND_BOT)

    def _outage(self) -> None:
        self._telegram.refuse_connections()
        self._publish(None)
        self._wait_for_hold(BOTS, "telegram_unreachable")
        self._leave_waiting(BOTS, "message", "feed")
        self._receivers.mend()
        self._telegram.accept_connections()

    def _quiet_outage(self) -> None:
        """One message of each bot meets it, and it outlasts three retries."""
        self._wait_for_quiet()
        self._telegram.refuse_connections()
        self._leave_waiting(BOTS, "message")
        for seconds in (31, 121, 601):
            time.sleep(2)
            self._telegram.skip(seconds)
        time.sleep(2)
        self._receivers.mend()
        self._telegram.accept_connections()

    def _fail_sends(self) -> None:
        self._receivers.fail_every_send()
        for bot in BOTS:
            self._publish(bot)
        self._wait_for_hold(BOTS, "sender_failing")
        # The trials take these, since a feed's item is not repeated.
        for bot in BOTS:
            self._publish(bot)
        self._leave_waiting(BOTS, "feed", "feed")
        time.sleep(6)
        self._receivers.mend()

    def _fail_quiet_sends(self) -> None:
        """It ends before the first retry, which may not come earlier."""
        self._wait_for_quiet()
        self._receivers.fail_every_send()
        self._leave_waiting(BOTS, "message", "message")
        tried = "SELECT count(*) FROM tellwell.senders WHERE name = ANY (%s) AND failures > 1"
        until(lambda: scalar(self._at.conn, tried, [list(BOTS)]) == len(BOTS), timeout=_PATIENCE)
        time.sleep(2)
        self._receivers.mend()

    def _refuse_login(self) -> None:
        # A connection that is already logged in meets it at the next mail.
        for phase in ("auth", "mail"):
            self._mail.will_answer(faults.Error(535, "5.7.8 Bad credentials"), at=phase, times=None)
        self._publish(MAIL)
        self._wait_for_hold([MAIL], "account_refused")
        self._leave_waiting([MAIL], "message", "feed")
        self._receivers.mend()
        self._sit_out_refusal(MAIL)

    def _mail_outage(self) -> None:
        self._mail.refuse_connections()
        self._publish(MAIL)
        self._wait_for_hold([MAIL], "sender_unreachable")
        self._leave_waiting([MAIL], "message", "feed")
        self._outlast_patience(MAIL)
        self._receivers.mend()
        self._mail.accept_connections()

    def _wait_for_hold(self, senders: Collection[str], reason: str) -> None:
        query = "SELECT reason FROM tellwell.senders AS s, tellwell.hold_of(s, tellwell.now()) WHERE name = %s"
        self._keep_busy(senders, until_=lambda: all(scalar(self._at.conn, query, [each]) == reason for each in senders))

    def _sit_out_refusal(self, sender: str) -> None:
        """By the rules, a refused token or login is tried again after a minute. That is part of the fault."""
        # A refusal that was recorded after the clock had moved would start another minute.
        in_flight = """
            SELECT true FROM tellwell.attempts JOIN tellwell.deliveries ON id = delivery_id
             WHERE sender = %s AND lease_until > tellwell.now() + interval '20 s'
        """
        time.sleep(0.5)
        until(lambda: not scalar(self._at.conn, in_flight, [sender]), timeout=_PATIENCE)
        self._telegram.skip(_REFUSAL_HOLD)

    def _outlast_patience(self, sender: str) -> None:
        """Keeps a hold up until what has another channel has had the time to take it."""
        self._telegram.skip(_LONG_HOLD)
        waiting = """
            SELECT true FROM tellwell.deliveries
             WHERE sender = %s AND fallback IS NOT NULL AND finished_at IS NULL AND NOT outwaits_hold
               AND check_at <= tellwell.now() AND digest_id IS NULL
        """
        began_again = """
            SELECT true FROM tellwell.senders
             WHERE name = %s AND unreachable_since > tellwell.now() - make_interval(secs => %s)
        """

        def has_left() -> bool:
            # A late confirmation of what was on the wire lifts a hold, and the next one counts from its own start.
            if scalar(self._at.conn, began_again, [sender, _LONG_HOLD - 1]):
                self._telegram.skip(_LONG_HOLD)
            return not scalar(self._at.conn, waiting, [sender])

        until(has_left, timeout=_PATIENCE, every=0.2)
