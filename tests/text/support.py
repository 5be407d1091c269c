"""Generated texts, and Telegram's own parser as the judge. It runs offline: no client is created."""

import json
import re
from itertools import accumulate

import regex
import tdjson
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from domain.text.formatted import Entity, Text
from domain.text.templates import Templates

repeatable = settings(
    derandomize=True, database=None, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck)
)

URL = "https://example.org/"
FAMILY = "👨‍👩‍👧‍👦"
TYPES = {
    "Bold": "bold",
    "Italic": "italic",
    "Underline": "underline",
    "Strikethrough": "strikethrough",
    "Spoiler": "spoiler",
    "Code": "code",
    "Pre": "pre",
    "PreCode": "pre",
    "TextUrl": "text_link",
    "BlockQuote": "blockquote",
}
AWKWARD = [
    *"\\_*[]()~`>#+-=|{}.!<&\"' \n\t\r\x00\u2028\u0301\u200d\ue000\ufffc",
    *("word", "🚀", FAMILY, "🇵🇹", "क्षि", "한", "\n\n", "```", "</b>", "<i>", "&amp;", "&lt", "{{ 7*7 }}"),
]
MARKUP = [
    *("**", "__", "~~", "\n> ", "\n- ", "\n  - ", "\n1. ", "\n# ", "\n```py\n", "\n```\n", "\n    ", "!["),
    *(f"]({URL})", "](README.md)", '](a "', '")', "\n|-|-|\n", " | ", "\n[r]: ", "[r]", "\n===\n", "<x:"),
]


def strings(fragments=AWKWARD, max_size=30):
    return st.lists(st.sampled_from(fragments) | st.characters(codec="utf-8"), max_size=max_size).map("".join)


markdown_sources = st.lists(st.sampled_from(AWKWARD + 2 * MARKUP), max_size=40).map("".join)


@st.composite
def texts(draw):
    """Any string with any entities: overlapping, out of bounds, or in the middle of a character."""
    string = draw(strings())
    place = st.integers(0, Text(string).units + 1)
    entities = []
    for type in draw(st.lists(st.sampled_from(list(TYPES.values())), max_size=8)):
        url = draw(st.sampled_from([URL, URL + "a_(b)\\é"])) if type == "text_link" else None
        language = draw(st.sampled_from([None, "c++", "no good"])) if type == "pre" else None
        entities.append(Entity(type, draw(place), draw(place), url, language))
    return Text(string, tuple(entities))


def render(source, locale="en", timezone="UTC", **data):
    return Templates({"t.j2": source}).render("t", {"data": data}, timezone=timezone, locale=locale)


def covered(text, entity):
    return text.text.encode("utf-16-le")[2 * entity.offset : 2 * (entity.offset + entity.length)].decode("utf-16-le")


def formatting(text):
    return [(e.type, covered(text, e), *filter(None, (e.url, e.language))) for e in text.entities]


def ink(string):
    return regex.sub(r"[\s\p{Z}\p{Cc}\p{Default_Ignorable_Code_Point}\u2800\ufffc]", "", string)


def assert_entities_cover_whole_characters(text):
    edges = {0, *accumulate(Text(grapheme).units for grapheme in regex.findall(r"\X", text.text))}
    for entity in text.entities:
        assert entity.length > 0
        assert {entity.offset, entity.offset + entity.length} <= edges


def tdlib(request):
    return json.loads(tdjson.td_execute(json.dumps(request).encode()))


tdlib({"@type": "setLogVerbosityLevel", "new_verbosity_level": 0})


def parsed_by_telegram(markup):
    mode = {"@type": "textParseModeMarkdown", "version": 2}
    answer = tdlib({"@type": "parseTextEntities", "text": markup, "parse_mode": mode})
    assert answer["@type"] == "formattedText", (answer, markup)
    entities = []
    for found in answer["entities"]:
        details = found["type"]
        type = TYPES[details["@type"].removeprefix("textEntityType")]
        entity = Entity(type, found["offset"], found["length"], details.get("url"), details.get("language"))
        # The parser counts the line break that ends a quote as part of it.
        if type == "blockquote" and re.search(r"\n\Z", covered(Text(answer["text"]), entity)):
            entity = Entity(type, entity.offset, entity.length - 1)
        entities.append(entity)
    return Text(answer["text"], tuple(entities))
