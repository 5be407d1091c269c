from datetime import UTC, datetime
from pathlib import Path

import pytest

from domain.text.formatted import Text
from domain.text.templates import Templates
from tests.text.support import URL, formatting

DEFAULTS = Path(__file__).parents[2] / "domain" / "defaults"
TEMPLATES = Templates({path.name: path.read_text(encoding="utf-8") for path in DEFAULTS.glob("*.j2")})
OCCASIONS = ["reminder", "seat_offer", "commitment_update", "invitation", "discovery"]
TITLES = ["Seats < 5 & falling", "db-2 (v1.4)_b", "*x* [a](b)", "C:\\new", "{{ 7*7 }}", "</b>&amp;"]


def render(name, **values):
    return TEMPLATES.render(name, {"action": None} | values, timezone="Europe/Lisbon", locale="en")


@pytest.mark.parametrize("kind", OCCASIONS)
def test_a_title_arrives_as_typed_and_in_bold(kind):
    for title in TITLES:
        text = render(kind, data={"title": title})

        assert text.text.endswith(f"\n{title}")
        assert formatting(text) == [("bold", title)]


def test_a_seat_offer_says_until_when_and_leaves_the_url_to_the_button():
    data = {"title": "Pottery", "starts_at": "2027-11-08T17:00Z", "body": "Bring an apron."}
    action = {"id": "a", "url": URL, "label": "Accept", "deadline": datetime(2027, 7, 1, 9, tzinfo=UTC)}

    assert render("seat_offer", data=data, action=action).text == (
        "🎟 A seat is available for you\nPottery\nStarts Mon, Nov 8, 2027, 17:00 (+00:00)\n\n"
        "Bring an apron.\n\nThe offer is open until Thu, Jul 1, 2027, 10:00 (+01:00)."
    )


def test_a_message_is_its_text_and_is_markdown_only_on_request():
    assert render("message", data={"text": "**a** <b>"}) == Text("**a** <b>")
    assert formatting(render("message", data={"text": "**a**", "format": "markdown"})) == [("bold", "a")]


def test_a_feed_item_shows_only_the_details_that_it_has():
    item = {"subject": "Change 7", "kind": "comment", "text": "Looks fine"}
    details = {"author": "ada", "edited": True, "base": "main", "paths": ["a.py", "b.py"]}

    assert render("feed", data=item).text == "Change 7\ncomment\n\nLooks fine"
    assert render("feed", data=item | details).text == (
        "Change 7\ncomment by ada (edited)\n\nLooks fine\n\nBase: main\n• a.py\n• b.py"
    )


def test_a_digest_links_the_titles_that_can_be_linked():
    items = [
        {"title": "One", "starts_at": "2027-11-08T17:00Z", "url": URL},
        {"title": "Two", "starts_at": None, "url": None},
        {"title": "Three", "starts_at": None, "url": "http://localhost/3"},
    ]

    text = render("digest", items=items, continued=True)

    assert text.text == (
        "✨ Your digest, continued\n\n• One\nMon, Nov 8, 2027, 17:00 (+00:00)\n\n• Two\n\n• Three (http://localhost/3)"
    )
    assert formatting(text)[1:] == [("text_link", "One", URL)]


def test_the_welcome_says_that_nothing_is_resent():
    assert "not be resent" in render("welcome_back").text


def test_each_reason_for_a_removed_button_has_its_own_short_line():
    lines = {render("button_gone", why=why) for why in ("withdrawn", "closed", "lapsed")}

    assert len(lines) == 3
    assert all(line.units < 80 and "\n" not in line.text and len(line.entities) == 1 for line in lines)
