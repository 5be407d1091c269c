from db.alerts import handling, heartbeats
from domain.alerts.heartbeats import read_ping
from tests.alerts.conftest import Tool, alert, first_lines
from tests.harness import ADA
from tests.steps.conftest import later, settle


def test_an_operator_acknowledges_and_silences_and_the_chat_says_who(console, service):
    Tool(service).tell(alert("<b>Disk</b> *full*"))
    tab = console.open("alerts")
    assert "<b>Disk</b> *full* Firing warning · db1:9100" in tab.text

    assert "Acknowledged 1 alert." in tab.click("Acknowledge").text
    assert "Silenced by olu for 4 h more" in tab.click("Silence 4 h").text
    settle(service)
    assert "Acknowledged by olu" in service.texts(ADA)[0]

    tab.click("Undo acknowledgement").click("Mark as resolved")
    assert ("No alert is open." in tab.text, "Other silences" in tab.text) == (True, True)
    assert "Other silences" not in tab.click("Undo silence").text
    for action in ("acknowledge", "silence", "unacknowledge", "resolve", "unsilence"):
        assert console.audited(f"{action}_alerts") == [("staff:olu", None)]


def test_a_click_acts_on_what_was_shown_and_tells_if_a_colleague_was_quicker(console, service):
    tool = Tool(service)
    tool.tell(alert("First"), alert("Second"))
    tab = console.open("alerts")
    tool.tell(alert("Third"))
    assert "Acknowledged 2 alerts." in tab.click("Acknowledge all 2").text

    [third] = service.rows("SELECT id FROM tellwell.alerts WHERE acknowledged_at IS NULL")
    handling.acknowledge(service.conn, [third["id"]], handling.Author("ben"))
    assert "someone else was quicker" in tab.click("Acknowledge").text
    assert len(console.audited("acknowledge_alerts")) == 1


def test_a_viewer_sees_alerts_and_heartbeats_and_an_operator_removes_one(console, service):
    heartbeats.ping(service.conn, Tool(service).key, read_ping("backup", {"every": "1h"}))
    later(service, hours=2)
    console.sign_in("vic", "viewer")
    tab = console.open("alerts")
    assert ("backup Down Every 60 min" in tab.text, "backup Firing" in tab.text, tab.buttons) == (True, True, [])

    console.sign_in("oda", "operator")
    assert "No job has pinged yet." in console.open("alerts").click("Remove").text
    later(service, seconds=11)
    assert first_lines(service, ADA) == ["✅ Resolved: backup"] * 2


def test_the_overview_leads_with_alerts_that_nobody_has_taken(console, service):
    Tool(service).tell(alert("First"), alert("Second"))
    assert "2 alerts are firing. Nobody has acknowledged" in console.open("overview").text.partition("Outcomes")[0]

    console.open("alerts").click("Acknowledge all")

    assert "firing" not in console.open("overview").text
