from datetime import timedelta

import pytest

from db.pruning import prune
from sandbox import faults
from tests.alerts.conftest import GROUP, Tool, alert, first_lines, labels, press
from tests.harness import ADA, BEN, CY, NOON
from tests.steps.conftest import later, settle

FIRING, RESOLVED = "🔴 Firing: DiskFull · warning", "✅ Resolved: DiskFull · warning"
OVER = alert(status="resolved")
KINDS = """
[page]
like = "alert"
answerers = ["ada", "ben"]
then = [{ after = "10m", recipients = ["ben"] }, { after = "10m", recipients = ["cy"] }, { after = "10m" }]
[own]
"""


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "kinds.toml").write_text(KINDS)
    (tmp_path / "own.j2").write_text("{{ data.labels.job }} is in trouble")
    return {"kinds_dir": tmp_path}


@pytest.fixture
def pager(service):
    return Tool(service, kind="page")


def reasons(service):
    query = "SELECT reason FROM tellwell.deliveries WHERE purpose = 'notification' ORDER BY id"
    return [row["reason"] for row in service.rows(query)]


def test_an_alert_reads_well_without_a_template(service, tool):
    service.put("ada", timezone="Asia/Tokyo")
    tool.tell(alert())

    [message] = service.telegram.messages(ADA)
    assert message.text == (
        f"{FIRING}\n/ is 95% full\n\nWhere: db1:9100\nSince: Wed, Jul 14, 2027, 21:00 (+09:00)\njob=node"
    )
    assert labels(message) == ["Acknowledge", "Silence 1 h", "Silence 4 h", "Silence 24 h", "Graph", "Runbook"]
    assert max(map(len, message.buttons)) == 2, "a phone cuts off the labels of three"
    assert (message.silent, message.edits) == (False, 0)


def test_a_repeat_sends_nothing_and_the_resolution_is_an_edit_and_a_reply(service, tool):
    for each in (alert(), alert(), OVER, OVER, alert()):
        tool.tell(each)

    first, reply = service.telegram.messages(ADA)
    assert first_lines(service, ADA) == [RESOLVED, RESOLVED]
    assert (labels(first), first.edits) == (["Graph", "Runbook"], 1)
    assert (reply.reply_to, reply.silent, reply.buttons, reply.edits) == (first.message_id, True, [], 0)
    assert [each["by"] for each in service.changes("alert.resolved")] == ["key:prometheus"]


def test_a_new_occurrence_rings_again_and_ends_the_old_one(service, tool):
    tool.tell(alert())
    press(service, ADA, "Acknowledge")
    tool.tell(alert(start=service.clock.now))

    assert first_lines(service, ADA) == [RESOLVED, FIRING]


def test_an_acknowledgement_shows_who_pressed_everywhere_and_can_be_undone(service):
    Tool(service, ["ada", "ben"]).tell(alert())

    assert press(service, ADA, "Acknowledge") == "Acknowledged"
    [seen] = service.telegram.messages(BEN)
    name = service.rows("SELECT acknowledged_name FROM tellwell.alerts")[0]["acknowledged_name"]
    assert seen.text.startswith("👀 Acknowledged: DiskFull")
    assert seen.text.endswith(f"Acknowledged by {name}")
    assert press(service, BEN, "Acknowledge", late=True) == "This has already been acknowledged."

    press(service, BEN, "Undo acknowledgement")
    assert first_lines(service, ADA) == [FIRING]
    by = [each["by"] for what in ("acknowledged", "unacknowledged") for each in service.changes(f"alert.{what}")]
    assert by == [f"telegram:{ADA}", f"telegram:{BEN}"]


def test_a_silence_covers_the_next_occurrence_which_rings_when_it_ends(service, tool):
    tool.tell(alert())
    press(service, ADA, "Silence 1 h")
    assert "until Wed, Jul 14, 2027, 13:00" in service.texts(ADA)[0]

    tool.tell(OVER)
    tool.tell(alert(start=service.clock.now))
    assert (first_lines(service, ADA), reasons(service)[-1]) == ([RESOLVED, RESOLVED], "alert_silenced")

    later(service, hours=1)
    assert first_lines(service, ADA) == [RESOLVED, RESOLVED, FIRING]
    assert [each["by"] for each in service.changes("alert.unsilenced")] == [None]


def test_what_came_and_went_under_a_silence_is_never_told(service, tool):
    tool.tell(alert())
    press(service, ADA, "Silence 4 h")
    tool.tell(OVER)
    start = service.clock.now
    tool.tell(alert(start=start))
    tool.tell(alert(status="resolved", start=start))
    later(service, hours=5)

    assert (len(service.texts(ADA)), reasons(service)[2:]) == (2, ["alert_resolved", "never_told"])


def test_one_that_resolves_during_an_outage_never_shows_as_firing(service, tool):
    service.conn.execute("UPDATE tellwell.sending_pause SET paused_at = now(), paused_by = 'x'")
    tool.tell(alert())
    tool.tell(OVER)
    service.conn.execute("UPDATE tellwell.sending_pause SET paused_at = NULL, paused_by = NULL")
    later(service, minutes=1)

    assert (service.texts(ADA), reasons(service)) == ([], ["alert_resolved", "never_told"])


def test_someone_who_may_have_been_told_hears_of_the_resolution(service, tool):
    service.telegram.will_answer(faults.Disconnect(), method="sendMessage")
    tool.post(alert())
    service.run_due()
    tool.tell(OVER)

    assert first_lines(service, ADA) == [FIRING, RESOLVED]
    assert press(service, ADA, "Acknowledge") == "This has already resolved."
    assert first_lines(service, ADA) == [RESOLVED, RESOLVED]


def test_a_resolution_that_overtakes_the_request_is_told_after_it(service, tool):
    tool.post(alert())
    service.telegram.will_answer(held := faults.Held(), method="sendMessage")
    with service.in_flight(held):
        tool.post(OVER)
    later(service, seconds=11)

    assert first_lines(service, ADA) == [RESOLVED, RESOLVED]


def test_an_undo_while_the_edit_is_out_is_shown_too(service, tool):
    tool.tell(alert())
    service.telegram.will_answer(held := faults.Held(), method="editMessageText")
    service.conn.execute(
        "UPDATE tellwell.alerts SET acknowledged_at = now(), acknowledged_by = 'x';"
        "UPDATE tellwell.sent_messages SET check_at = tellwell.now()"
    )
    with service.in_flight(held):
        service.conn.execute("UPDATE tellwell.alerts SET acknowledged_at = NULL, acknowledged_by = NULL")
    settle(service)

    assert first_lines(service, ADA) == [FIRING]


def counts(service):
    return [len(service.texts(chat)) for chat in (ADA, BEN, CY)]


def test_nobody_acknowledging_brings_in_the_next_person(service, pager):
    pager.tell(alert())
    later(service, minutes=10)
    assert counts(service) == [1, 1, 0]

    pager.tell(OVER)
    later(service, hours=1)
    assert [first_lines(service, chat) for chat in (ADA, BEN, CY)] == [[RESOLVED] * 2, [RESOLVED] * 2, []]
    assert service.changes("action.unanswered") == []


@pytest.mark.parametrize(("stop", "undo"), [("Acknowledge", "Undo acknowledgement"), ("Silence 4 h", "Undo silence")])
def test_a_press_stops_the_escalation_and_its_undoing_starts_it_afresh(service, pager, stop, undo):
    pager.tell(alert())
    press(service, ADA, stop)
    later(service, hours=1)
    press(service, ADA, undo)
    later(service, minutes=9)
    assert counts(service) == [1, 0, 0]

    for _ in range(3):
        later(service, minutes=10)
    assert (counts(service), len(service.changes("action.unanswered"))) == ([1, 1, 1], 1)


def test_an_acknowledgement_stops_a_step_that_has_started_and_not_been_sent(service, pager):
    pager.tell(alert())
    service.clock.advance(minutes=10)
    service.sweep()
    press(service, ADA, "Acknowledge")

    assert (counts(service), reasons(service)[-1]) == ([1, 0, 0], "alert_acknowledged")


def test_in_a_group_only_the_kinds_answerers_may_press(service):
    Tool(service, f"chat:{GROUP}", kind="page").tell(alert())

    assert press(service, GROUP, "Acknowledge", user_id=CY) == "This is for someone else to answer."
    assert press(service, GROUP, "Acknowledge", user_id=BEN) == "Acknowledged"


def test_a_press_counts_only_from_the_chat_that_has_the_alert(service, tool):
    tool.tell(alert())
    service.publish("message", "ben")
    service.run_due()
    service.telegram.press_data(BEN, service.telegram.messages(ADA)[0].buttons[0][0]["callback_data"])
    service.receive()
    service.put("ada", chat_id=None)

    assert service.telegram.toasts[-1] == press(service, ADA, "Acknowledge") == "This button no longer works."
    assert service.changes("alert.acknowledged") == []


def test_a_critical_alert_passes_everything_else(service, tool):
    service.publish("reminder")
    tool.post(alert(), alert("Down", severity="CRITICAL"))
    service.run_due()

    assert first_lines(service, ADA) == ["🔴 Firing: Down · CRITICAL"]


@pytest.mark.parametrize("kind", ["alert", "own"])
def test_a_storm_is_two_messages_with_one_button_for_all(service, kind):
    tool, hosts = Tool(service, f"chat:{GROUP}", kind=kind), [f"web{n}" for n in range(300)]
    for host in hosts:
        tool.post(alert(instance=host))
    tool.tell(alert(instance=hosts[0]))

    _, storm = service.telegram.messages(GROUP)
    assert storm.text.startswith("🔴 Firing: 299\n\n🔴 DiskFull · warning · web1 · / is 95% full\n")
    assert "\nand 269 more: /alerts@" in storm.text
    press(service, GROUP, "Acknowledge all", user_id=ADA)
    assert (first_lines(service, GROUP)[1], len(service.changes("alert.acknowledged"))) == ("👀 Acknowledged: 299", 299)

    tool.tell(*(alert(status="resolved", instance=host) for host in hosts[:-1]))
    assert first_lines(service, GROUP)[1] == "👀 Acknowledged: 1 · ✅ Resolved: 298"
    tool.tell(alert(status="resolved", instance=hosts[-1]))
    assert [line[0] for line in first_lines(service, GROUP)] == ["✅"] * 5
    assert service.telegram.messages(GROUP)[1].buttons == []
    assert set(reasons(service)) == {"confirmed"}


def test_a_storm_escalates_as_a_storm_and_the_next_persons_press_stops_it(service, pager):
    pager.tell(*(alert(instance=f"web{n}") for n in range(120)))
    later(service, minutes=10)
    later(service, seconds=11)
    assert (counts(service), first_lines(service, BEN)[1]) == ([2, 2, 0], "🔴 Firing: 119")

    press(service, BEN, "Acknowledge all")
    later(service, minutes=10)
    later(service, seconds=11)
    assert first_lines(service, ADA)[1] == "👀 Acknowledged: 119"
    assert first_lines(service, CY) == [FIRING], "the one that came alone has its own button"


def test_alerts_lists_what_is_open_in_this_chat_page_by_page(service, tool):
    tool.tell(*(alert(instance=f"web{n}") for n in range(32)))
    tool.tell(alert(status="resolved", instance="web0"))
    service.type(ADA, "/alerts")
    service.type(BEN, "/alerts")
    assert (service.texts(ADA)[-1].count("DiskFull"), service.texts(BEN)) == (30, ["No alert is open."])

    service.press(ADA, "and 1 more ›")
    assert service.texts(ADA)[-1] == "🔴 Firing: 31\n\n🔴 DiskFull · warning · web31 · / is 95% full"


def test_an_open_alert_keeps_its_content_until_it_is_forgotten(service, tool):
    tool.tell(alert())
    service.clock.advance(days=5)
    prune(service.conn, timedelta(days=30), content=timedelta(days=1))
    tool.tell(OVER)
    assert first_lines(service, ADA) == [RESOLVED, RESOLVED]

    service.clock.advance(days=31)
    while prune(service.conn, timedelta(days=30), content=timedelta(days=1)):
        pass
    assert service.rows("SELECT * FROM tellwell.alerts") == []
    assert "95% full" not in service.everything_stored()


def test_two_keys_do_not_share_an_alert(service, tool):
    tool.tell(alert(start=NOON))
    Tool(service, "ben", name="other").tell(OVER)

    assert (first_lines(service, ADA), service.texts(BEN)) == ([FIRING], [])
