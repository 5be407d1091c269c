"""The webhook of Alertmanager and Grafana, and a heartbeat's ping. `domain/alerts/` says what they mean."""

from dataclasses import dataclass

from domain.alerts.heartbeats import Ping, read_ping
from domain.intake import ntfy
from domain.intake.event import Json, Publish, Withdraw
from domain.intake.request import MIB, Rejected, Request, json_object


@dataclass(frozen=True, slots=True)
class Webhook:
    body: Json


def read(request: Request) -> Webhook | Publish | Withdraw:
    """`alerts` is also the commonest name for an ntfy topic, so whatever lists no alerts is a message to that."""
    if not (request.is_json and b'"alerts"' in request.body):
        return ntfy.read(request)
    if len(request.body) > 4 * MIB:
        raise Rejected(413, "a list of alerts may take at most 4 MiB. Set the receiver's max_alerts")
    return Webhook(json_object(request.body))


def ping(request: Request) -> Ping:
    try:
        return read_ping(request.path["name"], request.query)
    except ValueError as error:
        raise Rejected(400, str(error)) from None
