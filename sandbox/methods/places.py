"""The methods that send a location or a venue, and those that move a live location."""

import re
from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import Call
from sandbox.methods.editing import CANNOT_EDIT, commit_edit, message_to_edit
from sandbox.methods.posting import post_content
from sandbox.records import Json, Message
from sandbox.state.chat import Chat

NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
MAX_ACCURACY = 1500
FOR_EVER = 0x7FFFFFFF
LIVE_RANGES = {
    "live_period": ("period", 60, 86400),
    "heading": ("heading", 1, 360),
    "proximity_alert_radius": ("proximity alert radius", 1, 100_000),
}


def send_location(call: Call) -> Json:
    point = _point(call, "invalid location specified")
    return post_content(call, {"location": point | (_live_fields(call) if call.integer("live_period") else {})})


def send_venue(call: Call) -> Json:
    point = _point(call, "wrong venue location specified")
    venue = {"location": point, "title": call.string("title"), "address": call.string("address")}
    ids = call.given("foursquare_id", "foursquare_type") or call.given("google_place_id", "google_place_type")
    return post_content(call, {"venue": venue | ids, "location": point})


def edit_message_live_location(call: Call) -> Json:
    moved = _point(call, "invalid location specified") | _live_fields(call)
    chat, message, location = _live_location(call)
    content = {"location": {"live_period": location["live_period"]} | moved}
    return commit_edit(call, chat, message, replace(message, content=content))


def stop_message_live_location(call: Call) -> Json:
    chat, message, location = _live_location(call)
    content = {"location": {name: value for name, value in location.items() if name not in LIVE_RANGES}}
    return commit_edit(call, chat, message, replace(message, content=content))


def _live_location(call: Call) -> tuple[Chat, Message, Json]:
    chat, message = message_to_edit(call)
    location = message.location or {}
    if "live_period" not in location or call.now - message.at >= location["live_period"]:
        raise BadRequest(CANNOT_EDIT)
    return chat, message, location


def _point(call: Call, refusal: str) -> Json:
    for name in ("latitude", "longitude"):
        if not call.string(name).strip():
            raise BadRequest(f"{name} is empty")
    latitude, longitude, accuracy = (_number(call, name) for name in ("latitude", "longitude", "horizontal_accuracy"))
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise BadRequest(refusal)
    point = {"latitude": round(latitude, 6), "longitude": round(longitude, 6)}
    return point | {"horizontal_accuracy": min(accuracy, MAX_ACCURACY)} if accuracy > 0 else point


def _live_fields(call: Call) -> Json:
    fields = {name: value for name in LIVE_RANGES if (value := call.integer(name))}
    for name, value in fields.items():
        words, least, most = LIVE_RANGES[name]
        if not least <= value <= most and (name, value) != ("live_period", FOR_EVER):
            raise BadRequest(f"wrong live location {words} specified")
    return fields


def _number(call: Call, name: str) -> float:
    """Telegram reads as far as the text is a number, and takes 0 if it is none."""
    number = NUMBER.match(call.string(name).strip())
    return float(number[0]) if number else 0.0
