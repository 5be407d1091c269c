"""The signature of a live check, as the Standard Webhooks reference library makes it."""

import base64
import json
from datetime import timedelta

import pytest
from standardwebhooks import Webhook

from tellwell_client import BadSignature, verify_check
from tests.harness import NOON

SECRET, OTHER = ("whsec_" + base64.b64encode(bytes([n]) * 32).decode() for n in (251, 2))
CHECK = {"id": 1, "recipient": "zoë", "event_key": "offer", "kind": "seat_offer", "action_id": None}
BODY = json.dumps({"type": "notification.check", "timestamp": NOON.isoformat(), "data": CHECK}, ensure_ascii=False)


def signed(body=BODY, secrets=(SECRET,)):
    signature = " ".join(Webhook(secret).sign("msg_1", NOON, body) for secret in secrets)
    return {"Webhook-Id": "msg_1", "Webhook-Timestamp": str(int(NOON.timestamp())), "Webhook-Signature": signature}


@pytest.mark.parametrize("body", [BODY, BODY.encode()])
@pytest.mark.parametrize("secret", [SECRET, SECRET.rstrip("="), f"{SECRET}\n", [OTHER, SECRET], f"{OTHER}, {SECRET}"])
def test_a_signed_check_gives_its_question(body, secret):
    assert verify_check(body, signed(), secret, now=NOON) == CHECK


def test_one_matching_signature_of_several_is_enough():
    assert verify_check(BODY, signed(secrets=[OTHER, SECRET]), SECRET, now=NOON) == CHECK


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (BODY + " ", signed()),
        (b"\xff", signed()),
        (BODY, {}),
        (BODY, signed(secrets=[OTHER])),
        (BODY, signed() | {"Webhook-Id": "msg_2"}),
        (BODY, signed() | {"Webhook-Timestamp": str(int(NOON.timestamp()) + 1)}),
        (BODY, signed() | {"Webhook-Timestamp": "9" * 5000}),
        (BODY, signed() | {"Webhook-Signature": "v1,é\udc80"}),
        ("[]", signed("[]")),
        ("{", signed("{")),
    ],
)
def test_anything_else_is_a_bad_signature(body, headers):
    with pytest.raises(BadSignature):
        verify_check(body, headers, SECRET, now=NOON)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_signature_holds_for_five_minutes_either_way(sign):
    assert verify_check(BODY, signed(), SECRET, now=NOON + timedelta(seconds=300 * sign)) == CHECK
    with pytest.raises(BadSignature, match="five minutes"):
        verify_check(BODY, signed(), SECRET, now=NOON + timedelta(seconds=301 * sign))


@pytest.mark.parametrize("secret", ["", ",", "whsec_", "whsec_a", "whsec_not base64"])
def test_an_empty_or_mangled_secret_verifies_nothing(secret):
    with pytest.raises(ValueError, match="whsec_"):
        verify_check(BODY, signed(), secret, now=NOON)
