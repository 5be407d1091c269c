"""Each format as a pure function from a request to an event."""

import base64
import json
import random
from urllib.parse import urlencode

import pytest

from domain.intake import any_json, apprise, gotify, ntfy, slack
from domain.intake.event import LONGEST_TEXT, addressed, event_of
from domain.intake.request import Rejected, Request, credential
from domain.keys.key import Key, Scope
from domain.text.formatted import Text, cleaned
from domain.text.html_reader import from_html
from domain.text.markdown import MAX_ENTITIES, from_markdown
from domain.text.mrkdwn import from_mrkdwn
from domain.text.tags import from_foreign_tags, to_tags
from sandbox import png

URL = "https://example.org/a"
SECRET = "tw" + "a" * 33


def as_json(value, **more):
    return Request(body=json.dumps(value).encode(), **more)


def on_topic(body="Hello", query=None, **headers):
    body = body.encode() if isinstance(body, str) else body
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return ntfy.read(Request(path={"topic": "news"}, body=body, headers=headers, query=query or {})).event


def shown(event):
    return event["data"].get("markup", event["data"]["text"])


@pytest.mark.parametrize(
    ("source", "markup"),
    [
        ("*a* _b_ ~c~ `d*e*`", "<b>a</b> <i>b</i> <s>c</s> <code>d*e*</code>"),
        ("*_both_*", "<b><i>both</i></b>"),
        ("*Host:* nas", "<b>Host:</b> nas"),
        ("```\n_a_ &lt;b&gt;\n```", "<pre>_a_ &lt;b&gt;</pre>"),
        (f"<{URL}?x=1&amp;y=2|the *log*>", f'<a href="{URL}?x=1&amp;y=2">the *log*</a>'),
        (f"*{URL}*", f"<b>{URL}</b>"),
        (f"<{URL}>", URL),
        ("<http://nas:5000/x|the log>", "the log (http://nas:5000/x)"),
        ("&gt; one\n> two\nthree", "<blockquote>one\ntwo</blockquote>\nthree"),
        ("<!here> <@U1> <#C1|ops> <!subteam^S1|@sre> <!date^1^{date}|Monday>", "@here @U1 #ops @sre Monday"),
        (":warning::+1::skin-tone-2: :large_green_circle: :our_logo:", "⚠️👍 🟢 :our_logo:"),
        ("&amp;lt; &copy;", "&amp;lt; &amp;copy;"),
    ],
)
def test_slacks_markup_is_read(source, markup):
    assert to_tags(from_mrkdwn(source)) == markup


@pytest.mark.parametrize(
    "text",
    [
        "snake_case_name and __init__.py",
        "2 * 3 * 4, 5*6*7, *****",
        "*one\ntwo*",
        "~/a and ~/b",
        "https://example.org/_a_/b",
        "image <none>, a < b > c, <b>x</b>",
        "12:100:30 aa:ab:cd:ee",
    ],
)
def test_what_only_looks_like_slacks_markup_stays(text):
    assert from_mrkdwn(text) == Text(text)


@pytest.mark.parametrize(
    ("source", "markup"),
    [
        ("<h1>Up</h1><p>a\n  <strong>b</strong> &amp; c<br>d</p>", "<b>Up</b>\n\na <b>b</b> &amp; c\nd"),
        ("<ul><li>a<li>b</ul><ol><li>c<li>d</ol>", "• a\n• b\n1. c\n2. d"),
        ("<table><tr><td>a<td>1<tr><td>b<td>2</table>", "a | 1\nb | 2"),
        (f'<a href="{URL}">x</a> <a href="javascript:f()">y</a>', f'<a href="{URL}">x</a> y (javascript:f())'),
        ("<html><head><title>t</title><style>a{}</style></head><body>x<script>y</script></body></html>", "x"),
        ("<pre>a\n  b</pre>", "<pre>a\n  b</pre>"),
        ("1 < 2 <i>é <unknown>z", "1 &lt; 2 <i>é z</i>"),
        (f'<img src="{URL}" alt="graph">', f'<a href="{URL}">graph</a>'),
        ("<div>" * 5000 + "deep" + "</div>" * 5000 + "end", "deep\nend"),
        ("a</body></html>b", "ab"),
    ],
    ids=range(10),
)
def test_html_is_read(source, markup):
    assert to_tags(from_html(source)) == markup


def test_the_stored_markup_gives_back_the_very_text_and_formatting():
    rng = random.Random(1)
    pieces = [*"*_~`<>&\"'\n\t ", "**", "```", "> ", "a", "é", "😀", "<b>", "</b>", "&lt;", f"[x]({URL})", f"<{URL}|y>"]
    for _ in range(600):
        text = rng.choice([from_mrkdwn, from_markdown, from_html])("x" + "".join(rng.choices(pieces, k=20)))
        data = event_of(text)["data"]
        again = from_foreign_tags(data["markup"], max_entities=MAX_ENTITIES) if text.entities else Text(data["text"])
        assert again == cleaned(Text(text.text, text.entities))


def test_markup_with_a_link_inside_a_link_stays_text():
    markup = f'<a href="{URL}">a<a href="{URL}">b</a></a>'
    assert from_foreign_tags(markup, max_entities=MAX_ENTITIES) == Text(markup)


def test_the_data_suits_a_template_that_knows_only_a_text_or_a_title_and_a_body():
    assert on_topic(f"See [it]({URL})", title="A <b>", markdown="yes")["data"] == {
        "title": "A <b>",
        "body": f"See it ({URL})",
        "text": f"A <b>\nSee it ({URL})",
        "format": "markup",
        "markup": f'<b>A &lt;b&gt;</b>\nSee <a href="{URL}">it</a>',
        "topic": "news",
    }


@pytest.mark.parametrize("text", ["x" * (LONGEST_TEXT + 1), "😀" * 50_000], ids=["long", "wide"])
def test_a_text_that_an_event_cannot_hold_becomes_a_file(text):
    event = on_topic(text)
    assert base64.b64decode(event["attachments"][0]["content"]).decode() == text
    assert event["data"]["text"].startswith(text[:100])


def test_the_key_gives_the_recipients_bot_kind_and_prefix():
    key = Key("nas", frozenset({Scope.SEND}), "club", "reminder", ("c-ada",), "c-")
    event = addressed(on_topic(sid="job"), key, "1")
    assert [event[name] for name in ("key", "bot", "kind", "recipients")] == [
        "c-tool:1",
        "club",
        "reminder",
        ("c-ada",),
    ]
    assert event["series"].startswith("c-")


@pytest.mark.parametrize("pair", [f":{SECRET}", f"{SECRET}:", f"phil:{SECRET}", f"{SECRET}:None"])
def test_a_key_is_found_in_basic_authentication(pair):
    assert credential("Basic " + base64.b64encode(pair.encode()).decode()) == SECRET


def test_ntfy_takes_each_spelling_of_a_parameter_and_a_header_wins():
    assert shown(on_topic("", {"t": "query", "m": "a\\nb"}, x_title="header")) == "<b>header</b>\na\nb"
    assert shown(on_topic(title="=?UTF-8?B?w6k=?=")) == "<b>é</b>\nHello"
    assert shown(on_topic("")) == "triggered"
    assert shown(on_topic('{"message": "*a*"}')) == '{"message": "*a*"}'
    assert shown(on_topic(title="Disk", tags="warning, nas,skull")) == "⚠️💀 <b>Disk</b>\nHello\n🏷 nas"


@pytest.mark.parametrize(
    ("given", "priority", "silent"),
    [("min", 6, True), ("2", 6, True), ("3", None, None), ("High", 2, None), ("urgent", 1, None), ("u=1", None, None)],
)
def test_ntfys_priority_sets_priority_and_sound(given, priority, silent):
    event = on_topic(priority=given)
    assert (event.get("priority"), event.get("silent")) == (priority, silent)


def test_ntfys_actions_become_links_unless_they_would_post():
    actions = (
        f'view, "Open, now", {URL}?a=b, clear=true; http, Close, {URL}/close, headers.X=1;'
        f"action=http, label=Peek, url={URL}/peek, method=GET; copy, Code, 1234"
    )
    event = on_topic(actions=actions, click=URL)
    assert event["links"] == [{"label": "Open, now", "url": f"{URL}?a=b"}, {"label": "Peek", "url": f"{URL}/peek"}]
    assert (event["action"], shown(event)) == ({"url": URL}, "Hello\nCode: <code>1234</code>")


def test_ntfys_body_is_a_file_if_it_is_named_or_no_text():
    photo, log = on_topic(png(), message="Door"), on_topic("text", filename="../a.log")
    assert [(each["attachments"][0]["type"], each["attachments"][0]["name"], shown(each)) for each in (photo, log)] == [
        ("photo", "attachment", "Door"),
        ("document", "a.log", "a.log"),
    ]


def test_a_files_url_is_a_link_and_a_pictures_is_also_left_to_telegram():
    picture, other = on_topic(attach=f"{URL}.jpg"), on_topic(attach=f"{URL}.tar", filename="Backup")
    assert (picture["attachments"], picture["links"][0]["label"]) == ([{"type": "photo", "url": f"{URL}.jpg"}], "a.jpg")
    assert ("attachments" in other, other["links"]) == (False, [{"label": "Backup", "url": f"{URL}.tar"}])


def test_ntfys_delay_is_a_duration_or_a_unix_time():
    assert on_topic(delay="1h30m")["delay"] == "5400s"
    assert on_topic(at="1830000000")["send_at"] == "2027-12-28T13:20:00+00:00"
    with pytest.raises(Rejected, match="must be a duration"):
        on_topic(at="tomorrow, 10am")


def test_slacks_blocks_take_the_place_of_its_text_and_an_unknown_one_keeps_its_words():
    def plain(text):
        return {"type": "plain_text", "text": text}

    icon = {"type": "image", "image_url": f"{URL}/icon.png", "alt_text": "icon"}
    leaves = [{"type": "text", "text": "*a* ", "style": {"italic": True}}, {"type": "link", "url": URL, "text": "b"}]
    blocks = [
        {"type": "header", "text": plain("Deploy *1* :tada:")},
        {"type": "section", "text": {"type": "mrkdwn", "text": "*done*"}, "fields": [plain("x")], "accessory": icon},
        {"type": "context", "elements": [icon, plain("by ci"), plain("today")]},
        {"type": "markdown", "text": "*it*"},
        {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": leaves}]},
        {"type": "hologram", "block_id": "b1", "parts": [{"title": "New", "body": plain("words")}]},
        {"type": "image", "image_url": f"{URL}/graph", "alt_text": "Graph"},
        {"type": "actions", "elements": [{"type": "button", "text": plain(f"B{n}"), "url": URL} for n in range(10)]},
    ]
    event = slack.read(as_json({"text": "summary", "blocks": blocks})).event
    assert shown(event).split("\n") == [
        "<b>Deploy *1* 🎉</b>",
        "<b>done</b>",
        "x",
        "by ci · today",
        "<i>it</i>",
        f'<i>*a* </i><a href="{URL}">b</a>',
        "New",
        "words",
        f"Graph: {URL}/graph",
    ]
    assert (len(event["links"]), event["attachments"]) == (10, [{"type": "photo", "url": f"{URL}/graph"}])
    assert shown(slack.read(as_json({"text": "summary", "blocks": [{"type": "hologram"}]})).event) == "summary"


def test_slacks_attachments_keep_their_colour_title_and_fields():
    card = {
        "color": "#D63232",
        "pretext": "*Look*",
        "title": "Down",
        "title_link": URL,
        "text": "*as is*",
        "fields": [{"title": "Host", "value": "nas"}],
        "footer": "Grafana",
        "mrkdwn_in": ["pretext"],
        "actions": [{"type": "button", "text": "Runbook", "url": URL}],
    }
    payload = json.dumps({"attachments": [card, {"color": "good", "fallback": "Up"}]})
    event = slack.read(Request(body=urlencode({"payload": payload}).encode())).event
    assert shown(event) == (
        f'<b>Look</b>\n🔴 <a href="{URL}"><b>Down</b></a>\n*as is*\n<b>Host</b>: nas\nGrafana\n\n🟢 Up'
    )
    assert (event["links"], event["data"]["title"]) == ([{"label": "Runbook", "url": URL}], "Look")


def test_mattermosts_markdown_is_told_from_slacks_markup():
    event = slack.read(as_json({"text": f"#### Up :tada:\n**a** *b* [c]({URL})", "priority": {"priority": "urgent"}}))
    assert shown(event.event) == f'<b>Up 🎉</b>\n\n<b>a</b> <i>b</i> <a href="{URL}">c</a>'
    assert event.event["priority"] == 1
    assert shown(slack.read(as_json({"text": "*a* **b**", "mrkdwn": False})).event) == "*a* **b**"


def test_gotifys_extras_and_priority_carry_over():
    extras = {
        "client::display": {"contentType": "text/markdown"},
        "client::notification": {"click": {"url": URL}, "bigImageUrl": f"{URL}/b"},
    }
    event = gotify.read(as_json({"title": "T", "message": "**a**", "priority": 8, "extras": extras})).event
    assert (shown(event), event["priority"], event["action"]) == ("<b>T</b>\n<b>a</b>", 2, {"url": URL})
    assert event["attachments"] == [{"type": "photo", "url": f"{URL}/b"}]
    assert gotify.read(Request(body=b"message=a&priority=0")).event["silent"] is True


def test_apprise_renames_fields_and_marks_a_failure():
    request = as_json(
        {"subject": "T", "payload": "a", "type": "failure"}, query={":subject": "title", ":payload": "body"}
    )
    event = apprise.read(request).event
    assert (shown(event), event["priority"]) == ("❌ <b>T</b>\na", 2)


def test_any_json_is_the_data_of_a_kind_and_without_one_is_shown_as_it_is():
    assert any_json.read(as_json([1]), "build").event == {"data": {"value": [1]}}
    assert any_json.read(as_json({"text": "Hi"}), None).event == {"data": {"text": "Hi"}}
    assert any_json.read(as_json({"a": "<b>"}), None).event["data"]["text"] == '{\n  "a": "<b>"\n}'


def test_json_from_a_shell_script_is_read_and_can_be_stored():
    event = slack.read(Request(body=b'\xef\xbb\xbf{"text": "a\nb\\u0000\\ud800\xff", "n": NaN}')).event
    assert shown(event) == "a\nb\ufffd\ufffd\ufffd"
