import re
from datetime import timedelta

from db.support import charts
from db.support.deliveries import ended
from domain.states import State
from tests.harness import NOON

DAY = timedelta(hours=24)


def test_24_hours_begin_exactly_24_hours_ago(console, service, failure):
    service.clock.advance(minutes=20)
    failure("ada")
    failure("ben")
    [last] = service.rows("SELECT max(finished_at) AS at FROM tellwell.deliveries")

    for late, count in ((timedelta(0), 1), (timedelta(microseconds=1), 0)):
        now = last["at"] + DAY + late
        counted = charts.outcomes(service.conn, now, step=timedelta(hours=1), steps=24)

        assert sum(row["count"] for row in counted) == count
        assert ended.count(service.conn, ended.Filter(state=State.FAILED, since=now - DAY)) == count


def test_what_ended_this_instant_is_in_the_last_bar(service):
    service.publish()
    service.run_due()

    counted = charts.outcomes(service.conn, NOON, step=timedelta(days=1), steps=30)

    assert [(row["stop"], row["count"]) for row in counted if row["count"]] == [(counted[-1]["stop"], 1)]


def test_the_charts_narrow_to_a_sender_and_a_kind_and_a_doubt_is_its_own_outcome(console, service, doubt):
    service.publish("message", ["ada", "cy"])
    service.run_due()
    service.conn.execute("INSERT INTO tellwell.senders (name, channel, is_route) VALUES ('alerts', 'telegram', true)")
    tab = console.open("overview")

    assert "Outcomes 2 sent · 1 uncertain Delay" in tab.text
    assert "Outcomes 1 uncertain Delay" in tab.set("Kind", "feed").text
    assert "No such delivery was sent" in tab.text
    assert "Outcomes 2 sent Delay" in tab.set("Kind", "message").set("Sender", "default").text
    assert "Nothing that matches ended" in tab.set("Sender", "alerts").text


def test_a_busy_period_is_estimated_from_the_sample_and_says_so(console, service, doubt, monkeypatch):
    service.conn.execute(
        """
        INSERT INTO tellwell.deliveries (purpose, kind, priority, created_at, due_at, not_before, deadline, state,
                                         reason, parts_sent, finished_at)
        SELECT 'batch', 'message', 4, at, at, at, at, 'sent', 'confirmed', 1, at + interval '3 s'
          FROM generate_series(1, 8000), LATERAL (SELECT tellwell.now() - interval '10 min') AS due (at)
        """
    )
    assert "Outcomes 8,000 sent · 1 uncertain" in console.open("overview").text

    monkeypatch.setattr(charts, "ESTIMATED_PERIOD", 5000)
    counted = charts.outcomes(service.conn, service.clock.now, step=timedelta(hours=1), steps=24)

    [bar] = [row for row in counted if row["is_estimate"]]
    assert (bar["state"], abs(bar["count"] - 8000) < 1000) == ("sent", True)
    assert [row["median"] for row in charts.delays(service.conn, counted)] == [3]
    assert re.search(r"Outcomes about \d,\d00 sent · 1 uncertain", console.open("overview").text)
