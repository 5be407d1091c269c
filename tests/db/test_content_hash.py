"""A repeat is known by its stored hash, so the text that is hashed must never change."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from db.core.connection import scalar

WORDS = st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
IS_AS_STORED = """
    SELECT tellwell.content_hash(e, '{}', people) = sha256(convert_to(jsonb_build_array(
               e.kind, e.channel, e.data, e.silent, e.organizer, e.series, e.action_id, e.action_url, e.action_label,
               NULL, NULL, NULL, people)::text, 'UTF8'))
      FROM jsonb_populate_record(NULL::tellwell.events, %s::jsonb) AS e, CAST(%s AS text[]) AS people
"""


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(WORDS, VALUES, max_size=3), st.none() | WORDS, st.none() | st.lists(WORDS, max_size=3))
def test_the_hash_is_of_the_content_as_jsonb_prints_it(conn, data, words, people):
    event = {"kind": "message", "channel": "telegram", "data": data, "silent": False}
    event |= dict.fromkeys(("organizer", "series", "action_id", "action_url", "action_label"), words)

    assert scalar(conn, IS_AS_STORED, [json.dumps(event), people and sorted(people)])
