"""Runs the examples of senders.md and email.md with the senders that they set up."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from sandbox import Mailbox
from tellwell_client import Tellwell
from tests.client.support import blocks
from tests.harness import ADA

SHOP_TOKEN = "7000000002:another-sandbox-token-of-no-use"


@pytest.fixture
def mailbox():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture
def settings(telegram, mailbox):
    telegram.add_bot(SHOP_TOKEN, "shop_bot").block(ADA)
    return {"bots": {"shop": {"token": SHOP_TOKEN}}, "smtp_url": mailbox.url, "email_from": "shop@example.org"}


@pytest.mark.parametrize("page", ["senders.md", "email.md"])
def test_the_example_ends_in_a_mail(service, mailbox, page):
    [example] = [code for language, code in blocks(page) if language == "python"]
    exec(example, {"tellwell": Tellwell(service.conn)})
    service.run_due()

    assert len(mailbox.messages("ada@example.org")) == 1


def test_the_plug_in_delivers(service):
    [example] = [code for language, code in blocks("senders.md") if language == "py"]
    names = {"my_gateway": SimpleNamespace(post=AsyncMock(return_value=True))}
    exec(example, names)
    service.plug_in(sms=names["Sms"](service.settings))
    service.put("ada", addresses={"sms": "+351 900 000 000"})
    service.publish("message", channel="sms")
    service.run_due()

    names["my_gateway"].post.assert_awaited_once_with(to="+351 900 000 000", text="Hello")
