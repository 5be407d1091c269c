import random
from dataclasses import replace
from datetime import timedelta

import pytest

from domain.alerts.alertmanager import NotAlerts, read_reports
from domain.alerts.heartbeats import read_ping
from domain.alerts.occurrences import Occurrence, Remember, Repeat, Resolve, Ring, meaning
from domain.alerts.report import Report
from domain.content.kind_file import KindError, read_kinds
from tests.alerts.conftest import alert
from tests.harness import NOON


def at(minutes):
    return NOON + timedelta(minutes=minutes)


OPEN = Occurrence(id=1, started_at=at(0))
OVER = replace(OPEN, resolved_at=at(9))


@pytest.mark.parametrize(
    ("start", "end", "known", "now", "expected"),
    [
        (0, None, [], 10, Ring()),
        (0, None, [OPEN], 10, Repeat(1)),
        (5, None, [OPEN], 10, Ring(ends=1)),
        (-1, None, [OPEN], 10, Repeat(1)),
        (0, None, [OVER], 10, Repeat(1)),
        (0, None, [OVER], 12, Ring()),
        (5, None, [OVER], 10, Ring()),
        (0, 9, [], 10, Remember()),
        (0, 9, [OPEN], 10, Resolve(1)),
        (-1, 9, [OPEN], 10, Resolve(1)),
        (-9, -5, [OPEN], 10, Remember()),
        (0, 9, [OVER], 10, Repeat(1)),
    ],
)
def test_what_a_report_means(start, end, known, now, expected):
    report = Report(fingerprint="f", started_at=at(start), is_resolved=end is not None, ended_at=end and at(end))

    assert meaning(report, known, at(now)) == expected


def test_in_any_order_and_however_often_reported_an_occurrence_rings_at_most_once_and_ends_resolved():
    for seed in range(500):
        rung, known = shuffled_posts(seed)

        assert len(rung) == len(set(rung)), seed
        assert all(each.resolved_at for each in known), seed


def shuffled_posts(seed):
    firing = [Report(fingerprint="f", started_at=at(10 * n)) for n in range(3)]
    posts = 2 * (
        firing + [replace(each, is_resolved=True, ended_at=each.started_at + timedelta(minutes=5)) for each in firing]
    )
    random.Random(seed).shuffle(posts)
    known, rung, now = [], [], at(60)
    for report in posts:
        match meaning(report, known, now):
            case Ring(ends):
                known = [replace(each, resolved_at=now) if each.id == ends else each for each in known]
                known.append(Occurrence(id=len(known) + 1, started_at=report.started_at))
                rung.append(report.started_at)
            case Resolve(id):
                known[id - 1] = replace(known[id - 1], resolved_at=now)
            case Remember():
                known.append(Occurrence(id=len(known) + 1, started_at=report.started_at, resolved_at=now))
    return rung, known


def test_grafanas_fields_are_used_and_its_internal_ones_left_out():
    given = alert(
        panelURL="https://example.org/panel", values={"B": 95.5}, startsAt="2027-07-14T13:00:00.123456789+01:00"
    )
    given["labels"] |= {"__alert_rule_uid__": "x", "note": "a\x00b"}

    [report] = read_reports({"alerts": [given]}, NOON)

    assert (report.started_at, report.ended_at) == (NOON + timedelta(microseconds=123456), None)
    assert (report.data["measured"], report.data["details"]) == ("B=95.5", "job=node, note=a\ufffdb")
    assert report.links[0].url == "https://example.org/panel"


@pytest.mark.parametrize("body", [None, [], {}, {"alerts": []}, {"alerts": [1]}, {"alerts": [{}] * 5001}])
def test_what_is_no_list_of_alerts_is_refused(body):
    with pytest.raises(NotAlerts, match=r"^alerts: "):
        read_reports(body, NOON)


@pytest.mark.parametrize(("path", "query"), [("", {}), ("a/start", {}), ("a b", {}), ("a", {"every": "soon"})])
def test_a_bad_ping_is_refused_by_its_field(path, query):
    with pytest.raises(ValueError, match="^every: " if query else "^name: "):
        read_ping(path, query)


def test_a_kind_can_only_be_like_one_that_is_known():
    assert read_kinds("[a]\npriority = 1\n[b]\nlike = 'a'", base={})["b"].priority == 1
    with pytest.raises(KindError, match="like"):
        read_kinds("[b]\nlike = 'a'\n[a]", base={})
