"""examples/github, with the fields that GitHub documents for each webhook."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.settings(kinds_dir=Path(__file__).parents[2] / "examples" / "github")

URL = "https://github.com/acme/shop/1"
ITEM = {"html_url": URL, "number": 7, "title": "Fix <b> & *c*"}
COMMITS = [{"id": "abcdef012", "url": URL, "message": "Mend it\n\nAt length"}] * 11
HOOKS = [
    ("ping", {"zen": "Keep it simple."}, "The webhook works."),
    (
        "push",
        {"ref": "refs/heads/fix/a", "deleted": False, "compare": URL, "commits": COMMITS},
        "ada pushed to fix/a\n" + "• abcdef0 Mend it\n" * 10 + "and 1 more",
    ),
    ("push", {"ref": "refs/tags/v1", "deleted": True, "commits": []}, "ada deleted v1"),
    ("issues", {"action": "opened", "issue": ITEM}, "ada opened #7 Fix <b> & *c*"),
    ("pull_request", {"action": "closed", "pull_request": ITEM | {"merged": True}}, "ada merged #7 Fix <b> & *c*"),
    (
        "issue_comment",
        {"action": "created", "issue": ITEM, "comment": {"html_url": URL, "body": "Thanks"}},
        "ada commented on #7 Fix <b> & *c*\nThanks",
    ),
    ("workflow_run", {"workflow_run": {"html_url": URL, "name": "CI", "conclusion": "failure"}}, "❌ CI: failure"),
    (
        "workflow_run",
        {"workflow_run": {"html_url": URL, "name": "CI", "conclusion": None, "status": "queued"}},
        "• CI: queued",
    ),
    (
        "release",
        {"action": "published", "release": {"html_url": URL, "name": None, "tag_name": "v2"}},
        "ada published the release v2",
    ),
    ("deploy_key", {"action": "created"}, "ada: deploy key created"),
]


def test_each_webhook_reads_well_as_json_and_as_a_form(door):
    address = f"/in/{door.key('github', kind='github')}"
    for number, (event, fields, _) in enumerate(HOOKS):
        payload = {"repository": {"full_name": "acme/shop"}, "sender": {"login": "ada"}} | fields
        body = {"json": payload} if number % 2 else {"data": {"payload": json.dumps(payload)}}
        door.bare.post(address, headers={"X-GitHub-Event": event}, **body).raise_for_status()

    assert [each.text for each in door.phone()] == [f"acme/shop\n{text}" for _, _, text in HOOKS]
