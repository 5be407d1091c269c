"""Makes a stored call of the gateway ready to go, once the calls that it depends on have ended."""

from dataclasses import replace
from datetime import datetime, timedelta

from db.core.connection import Conn
from db.gateway import provisional_ids
from domain.delivery.lifecycle import Delivery
from domain.gateway.call import Relay
from domain.gateway.joined_texts import sparing_neighbours
from domain.gateway.provisional_ids import mentioned, replying_if_possible, resolved
from domain.states import Reason

_LOOK_AGAIN_AFTER = timedelta(seconds=1)
# By then its caller has been told `ok`, or soon will be, and can no longer mend a refusal.
_PROMISED_AFTER = timedelta(seconds=2)


class NotYet(Exception):
    def __init__(self, until: datetime) -> None:
        self.until = until


class Needless(Exception):
    """The call is not to be made."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


def in_its_turn(conn: Conn, delivery: Delivery, call: Relay, now: datetime) -> Relay:
    def wait_for(open_until: datetime | None) -> None:
        if open_until is not None:
            raise NotYet(max(open_until, now + _LOOK_AGAIN_AFTER))

    may_be_done = delivery.doubts > 0
    if call.targets:
        near = provisional_ids.neighbours(conn, delivery.id)
        wait_for(near.open_until)
        # After a doubt it goes again, or the doubt would stay on record for good.
        if call.traits.overwrites and near.next_method == call.method and not delivery.doubts:
            raise Needless(Reason.SUPERSEDED)
        may_be_done |= near.follows_one_left_out
    if ids := mentioned(call):
        known = provisional_ids.look_up(conn, delivery.sender, ids)
        wait_for(known.open_until)
        if (spared := sparing_neighbours(call, known.real)) is None:
            raise Needless(Reason.SHARES_MESSAGE)
        call = resolved(spared, known.real)
    if now - delivery.created_at >= _PROMISED_AFTER:
        call = replying_if_possible(call)
    return replace(call, may_be_done=may_be_done)
