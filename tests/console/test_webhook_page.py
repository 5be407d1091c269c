import base64

import pytest

from db.changes import webhook
from db.monitoring import health
from tests.harness import answering


@pytest.fixture
def answers():
    """The receiver's next statuses. After those it takes everything."""
    return []


@pytest.fixture
def settings(answers):
    with answering(lambda *_: (answers.pop(0) if answers else 200, "")) as address:
        secret = "whsec_" + base64.b64encode(bytes(32)).decode()
        yield {"webhook_url": f"http://{address}/hook?token=hush", "webhook_secret": secret}


@pytest.fixture
def failing(service, answers):
    """The id of the change that was refused 8 s ago. Its next try is nearly five minutes away."""
    answers.append(410)
    service.worker.post_changes()
    service.after(seconds=8)
    return health.snapshot(service.conn).webhook.failed_id


def test_without_a_webhook_the_page_says_how_to_get_one(console):
    assert "TELLWELL_WEBHOOK_URL" in console.open("webhook").text


def test_it_shows_the_lag_and_the_error_and_sending_again_ends_the_wait(console, service, failing):
    tab = console.open("webhook")
    assert "The webhook is failing" in tab.text
    assert "Lag 8 s How long the oldest has been in line Waiting 3" in tab.text
    assert f"Error HTTP 410 Change {failing} Failed tries 1 in a row Next try in 4 min" in tab.text
    assert "hush" not in tab.text

    assert "Next try Due now" in tab.click("Send again").text
    service.worker.post_changes()

    assert "Nothing is waiting. Lag None" in tab.refresh().text
    assert (console.audited("retry_webhook"), tab.buttons) == ([("staff:olu", None)], [])


def test_only_the_change_that_was_shown_is_sent_again_and_only_once(console, service, failing):
    done = [webhook.retry_now(service.conn, each, actor="staff:olu") for each in ("another", failing, failing)]

    assert (done, len(console.audited("retry_webhook"))) == ([False, True, False], 1)


def test_a_viewer_cannot_send_again(console, failing):
    console.sign_in("vi", "viewer")

    tab = console.open("webhook")

    assert (tab.buttons, "HTTP 410" in tab.text) == ([], True)


def test_with_no_worker_it_is_not_called_well(console, service):
    service.clock.advance(minutes=10)

    text = console.open("webhook").text

    assert ("No worker is running" in text, "are being posted" in text) == (True, False)


def test_after_the_last_worker_has_left_it_says_what_waits(console, service, failing):
    service.conn.execute("DELETE FROM tellwell.workers")
    service.clock.advance(minutes=10)

    text = console.open("webhook").text

    assert ("No worker is running" in text, "Waiting 3" in text, "No running worker has" in text) == (True, True, False)
