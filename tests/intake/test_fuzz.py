"""Seeded damage to a good request of each format: never a 5xx, and never a 200 with nothing stored."""

import json
import random
from urllib.parse import urlencode

import pytest

URL = "https://example.org/a.png"
WORDS = [
    *"*_~`<>&|\n\t\\\"',;=:/% \x00\x1f\x85\u2028\u202e\u200b\u0301\ud800é😀",
    *("```", "**", "<b>", "</b>", "<a", "<![", "<!--", "<li>", "</ul>", "<pre>", "<!here>", "&lt;", ":warning:"),
    *("=?utf-8?b?", "?=", "=?x?q?=FF?=", ".."),
    *("word", URL, f"<{URL}|", f"[a]({URL})", "http://[", "view,", "9" * 10, "5m", "a" * 70, "é" * 2100),
]
ODD = [None, True, 0, -1, 1e308, 10**30, float("nan"), "", " ", [], {}, [[]], [None], {"": {}}]
TEXT = {"type": "mrkdwn", "text": "*a*"}
LEAVES = [{"type": "link", "url": URL, "text": "a", "style": {"code": True}}, {"type": "emoji", "name": "x"}]
BLOCKS = [
    {"type": "header", "text": {"type": "plain_text", "text": "a"}},
    {"type": "section", "text": TEXT, "fields": [TEXT], "accessory": {"type": "button", "text": TEXT, "url": URL}},
    {"type": "image", "image_url": URL, "alt_text": "a"},
    {"type": "table", "rows": [[{"type": "raw_text", "text": "a"}]]},
    {"type": "rich_text_list", "elements": [{"type": "rich_text_quote", "elements": LEAVES}]},
    {"type": "video", "title": TEXT, "video_url": URL},
]
CARD = dict.fromkeys(["pretext", "title", "text", "footer", "fallback", "author_name"], "a") | {
    "color": "#ff0000",
    "title_link": URL,
    "image_url": URL,
    "fields": [{"title": "a", "value": "b"}],
    "mrkdwn_in": ["text"],
}
NTFY = {"message": "a", "title": "b", "click": URL, "attach": URL, "filename": "a.png", "delay": "5m", "markdown": "1"}
EXTRAS = {"client::display": {"contentType": "text/markdown"}, "client::notification": {"bigImageUrl": URL}}
FILES = [{"filename": "a", "base64": "YQ=="}, URL]
SAMPLES = {
    "/": NTFY | {"topic": "a", "tags": ["x"], "sequence_id": "s", "actions": [{"action": "view", "url": URL}]},
    "/news": NTFY | {"tags": "x,y", "priority": "5", "sid": "s", "actions": f"view, a, {URL}; copy, b, c"},
    "/hooks/{}": {"text": "a", "blocks": BLOCKS, "attachments": [CARD], "priority": {"priority": "urgent"}},
    "/message": {"title": "a", "message": "b", "priority": 5, "extras": EXTRAS},
    "/notify": {"title": "a", "body": "<b>b</b>", "type": "failure", "format": "html", "attachments": FILES},
    "/in/{}": {"text": "a", "format": "markdown", "more": {"list": [1, 2]}},
}


def damaged(rng, value, rate):
    if rng.random() < rate:
        is_text = isinstance(value, str) and rng.random() < 0.8
        return "".join(rng.choices([value, *WORDS], k=rng.randint(1, 12))) if is_text else rng.choice(ODD)
    if isinstance(value, dict):
        return {name: damaged(rng, each, rate) for name, each in value.items() if rng.random() > rate}
    if isinstance(value, list):
        return [damaged(rng, each, rate) for each in value * rng.choice([1, 1, 1, 1, 12]) if rng.random() > rate]
    return value


def request(rng, path):
    value = damaged(rng, SAMPLES[path], rng.choice([0.03, 0.1, 0.3]))
    fields = value.items() if isinstance(value, dict) else ()
    fields = {name: str(each).encode(errors="surrogatepass")[:4000] for name, each in fields}
    body = bytearray(json.dumps(value).encode())
    if path == "/news":
        body = rng.choice([b"", rng.randbytes(20), fields.get("message", b"")])
        if rng.random() < 0.5:
            return {"content": body, "params": urlencode(fields)}
        return {"content": body, "headers": {k: bytes(b for b in v if 32 < b != 127) for k, v in fields.items() if k}}
    match rng.randrange(12):
        case 0:
            body[rng.randrange(len(body))] = rng.randrange(256)
        case 1:
            body = urlencode(fields | {"payload": bytes(body)}).encode()
        case 2:
            return {"files": {name: (rng.choice([None, None, "a"]), each) for name, each in fields.items()}}
        case 3:
            return {"content": bytes(body), "headers": {"Content-Type": "multipart/form-data; boundary=a"}}
    return {"content": bytes(body)}


@pytest.mark.parametrize("rounds", [60, pytest.param(1200, marks=pytest.mark.long)])
@pytest.mark.parametrize("path", SAMPLES)
def test_a_damaged_request_is_stored_or_refused(door, path, rounds):
    rng, accepted = random.Random(f"{path} {rounds}"), 0
    for _ in range(rounds):
        given = request(rng, path)
        answer = door.http.post(path.format(door.secret), **given)
        assert answer.status_code in (200, 400, 413), given
        # Those are the words of the event's own checks, which the reading should have satisfied.
        assert not any(name in answer.text for name in ("links[", "attachments[", "data.", "action.")), given
        accepted += answer.status_code == 200

    assert len(door.events()) == accepted > rounds / 2
    door.service.clock.advance(minutes=5)
    door.service.run_due()
    assert door.service.rows("SELECT reason FROM tellwell.deliveries WHERE state = 'failed'") == []
