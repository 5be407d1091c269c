"""A choice that is answered on a page, from a mail or from the inbox."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import pytest

from db.core import calls
from sandbox import faults
from tests.harness import ADA, BEN

CHOICES = [{"id": "yes", "label": "<b>Accept</b>", "closes": True}, {"id": "no", "label": "Decline"}]
NO_KEY = {"Authorization": ""}


@pytest.fixture
def settings(with_mail):
    return with_mail


def offer(service, to, **more):
    for name in ("dee", "eve"):
        service.put(name, email=f"{name}@example.org")
    action = {"id": "seat", "choices": CHOICES, "deadline": service.clock.ahead(hours=1)}
    published = service.publish("seat_offer", to, fallback=["email"], action=action, **more)
    service.run_paced()
    return published


def links(mailbox, name):
    return re.findall(r"https://\S+/answer/\S+", mailbox.messages(f"{name}@example.org")[0].text)


def answers(service):
    return [
        (each["recipient"], each["choice"], each["by"]) for each in calls.get_action(service.conn, "seat")["answers"]
    ]


def test_a_link_in_a_mail_changes_nothing_until_it_is_confirmed_and_then_wins(service, api, mailbox):
    offer(service, ["dee", "eve", "ben"])
    accept, _ = links(mailbox, "dee")

    asked = api.get(accept, headers=NO_KEY).text
    assert ("Book club" in asked, ">&lt;b&gt;Accept&lt;/b&gt;</button>" in asked, answers(service)) == (True, True, [])
    assert "Your answer: &lt;b&gt;Accept" in api.post(accept, headers=NO_KEY).text
    assert "Already answered" in api.post(accept, headers=NO_KEY).text
    assert "This is no longer available." in api.post(links(mailbox, "eve")[0], headers=NO_KEY).text
    service.run_paced()

    assert answers(service) == [("dee", "yes", "email")]
    assert service.texts(BEN)[0].endswith("This is no longer available.")
    assert len(service.changes("action.answered")) == 1


def test_of_many_confirmations_at_once_one_counts(service, api, mailbox):
    offer(service, ["dee", "eve"])
    with ThreadPoolExecutor(8) as pool:
        pages = list(pool.map(api.post, [links(mailbox, "dee")[0], links(mailbox, "eve")[0]] * 4))

    assert [page.status_code for page in pages] == [200] * 8
    assert sum("Your answer:" in page.text for page in pages) == len(answers(service)) == 1


def test_a_link_fails_once_changed_or_late_or_for_another_mailbox(service, api, mailbox):
    dees, eves = offer(service, ["dee", "eve"])
    [accept, _], [theirs, _] = links(mailbox, "dee"), links(mailbox, "eve")

    assert api.post(accept.replace(f"/{dees}.", f"/{eves}.")).status_code == 403
    assert "no longer works" in api.post(accept[:-1] + "7").text
    service.put("eve", email="other@example.org")
    assert api.post(theirs).status_code == 403
    service.clock.advance(hours=1)
    assert "The time to respond has passed." in api.post(accept).text
    assert answers(service) == []


def inbox_links(service, api):
    service.type(ADA, "/inbox")
    url = service.telegram.messages(ADA)[-1].buttons[-1][0]["url"]
    return [urljoin(url, each) for each in re.findall(r'href="(\S+/answer/\S+)"', api.get(url).text)]


def test_an_answer_on_the_inbox_page_shows_in_the_chat_and_ends_its_buttons(service, api):
    offer(service, "ada")
    api.post(inbox_links(service, api)[1])
    service.run_paced()

    assert service.texts(ADA)[0].endswith("✓ Decline")
    assert (answers(service), inbox_links(service, api)) == ([("ada", "no", "inbox")], [])


def test_an_answer_by_link_does_not_pass_for_proof_that_a_message_arrived(service, api, telegram):
    telegram.will_answer(faults.Disconnect(), chat_id=ADA)
    notification = offer(service, "ada")
    api.post(inbox_links(service, api)[0])
    service.after(minutes=1)

    assert service.fate(notification) == ("uncertain", "already_answered")
