"""Times every page of the console in Chromium, over a million deliveries: `python -m benchmarks.console.pages`."""

import argparse
import os
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

from playwright.sync_api import Locator, Page, sync_playwright

from actors.render.catalog import load_catalog
from console import navigation
from console.auth import passwords
from db.core import catalog, clock, schema
from db.core.connection import Conn, connect, scalar
from db.embedded import embedded_database
from db.senders import controls
from db.support.access import staff

BUDGET_MS = 500
# One broadcast, a tenth of all, is still waiting. The rest ended within the last day, so every chart covers it all.
# A tenth went to the topics of one chat, and the webhook has posted nothing.
_FILL = """
    INSERT INTO tellwell.recipients (id, created_at)
    SELECT 'person-' || n, now() FROM generate_series(0, {people} - 1) AS n;
    CREATE TEMPORARY TABLE linked AS
    SELECT 'person-' || n AS id, 1000000 + n AS chat_id FROM generate_series(0, {people} - 1) AS n;
    INSERT INTO tellwell.addresses (recipient_id, sender, address) SELECT id, 'default', chat_id FROM linked;
    INSERT INTO tellwell.endpoints (address, paused_at, pause_reason)
    SELECT chat_id, CASE WHEN chat_id % 20 = 0 THEN now() - chat_id % 9999 * interval '1 s' END,
           CASE WHEN chat_id % 20 = 0 THEN 'blocked' END FROM linked;
    INSERT INTO tellwell.recipient_changes (recipient_id, at, actor, changes)
    SELECT id, now(), 'application', jsonb_build_object('chat_id', jsonb_build_object('from', null, 'to', chat_id))
      FROM linked;

    CREATE TEMPORARY TABLE planned AS
    SELECT n AS id, CASE WHEN waits THEN 0 ELSE (n + 9) / 10 END AS event_id,
           CASE WHEN NOT waits AND (n + 9) / 10 % 9 = 0 THEN 'chat:-100:' || 1 + n % 10
                ELSE 'person-' || n % {people} END AS recipient_id,
           now() - interval '23 h' * CASE WHEN waits THEN 0.01 ELSE 1 - n / {total}.0 END AS at,
           CASE WHEN waits THEN 'pending' WHEN dice < 85 THEN 'sent' WHEN dice < 92 THEN 'suppressed'
                WHEN dice < 97 THEN 'failed' WHEN dice < 99 THEN 'expired' ELSE 'uncertain' END AS state
      FROM generate_series(1, {total}) AS n,
           LATERAL (SELECT n > {total} - {people} AS waits, abs(hashint4(n) % 100) AS dice) AS chance;
    INSERT INTO tellwell.events (id, key, content_hash, kind, channel, data, silent, action_id,
                                 occurred_at, due_at, deadline, published_at) OVERRIDING SYSTEM VALUE
    SELECT event_id, 'event-' || event_id, '', (ARRAY['message', 'commitment_update', 'invitation'])[1 + event_id % 3],
           'telegram', '{{"title": "Book club", "text": "Hello"}}', false, 'action-' || event_id / 100,
           min(at), min(at), min(at) + interval '24 h', min(at)
      FROM planned GROUP BY event_id;
    INSERT INTO tellwell.inbox (id, event_id, recipient_id, version_at)
    SELECT id, event_id, recipient_id, at FROM planned;
    INSERT INTO tellwell.deliveries (id, inbox_id, event_id, recipient_id, kind, priority, created_at, due_at, deadline,
                                     state, reason, not_before, check_at, attempts, doubts, parts_sent, finished_at)
    SELECT p.id, p.id, event_id, recipient_id, kind, 4, at, at, deadline, state,
           CASE state WHEN 'pending' THEN 'queued' WHEN 'sent' THEN 'confirmed' WHEN 'expired' THEN 'deadline_passed'
                      WHEN 'suppressed' THEN (ARRAY['paused', 'muted', 'preference_off'])[1 + p.id % 3]
                      WHEN 'failed' THEN (ARRAY['blocked', 'attempts_exhausted', 'kicked'])[1 + p.id % 3]
                      ELSE 'attempts_exhausted' END,
           at, CASE state WHEN 'pending' THEN at END, (state IN ('sent', 'failed', 'uncertain'))::integer,
           (state = 'uncertain')::integer, (state = 'sent')::integer,
           CASE WHEN state <> 'pending' THEN at + p.id % 700 * interval '3 ms' END
      FROM planned AS p JOIN tellwell.events AS e ON e.id = p.event_id ORDER BY p.id;
    INSERT INTO tellwell.attempts (delivery_id, number, channel, provider, outcome, started_at, completed_at,
                                   elapsed_ms, address, access_epoch, part, parts_total)
    SELECT id, 1, 'telegram', 'telegram', state, due_at, finished_at, 90, '1', 0, 0, 1
      FROM tellwell.deliveries WHERE attempts = 1;
    INSERT INTO tellwell.sent_messages (delivery_id, part, sender, address, message_id, has_button)
    SELECT id, 0, 'default', 1000000 + id % {people}, id, false FROM planned WHERE state = 'sent';
    INSERT INTO tellwell.decisions (delivery_id, at, reason, facts)
    SELECT id, finished_at, reason, '{{}}' FROM tellwell.deliveries WHERE state IN ('suppressed', 'expired');
    INSERT INTO tellwell.reviews
    SELECT id, 1, 'staff:sam', now(), 'It arrived' FROM tellwell.deliveries WHERE state = 'uncertain' AND id % 2 = 0;
    INSERT INTO tellwell.audit (at, actor, action, delivery_id)
    SELECT at, 'staff:' || id % 7, 'reveal', id FROM planned WHERE id % 10 = 0;
    -- One in ten got a reply, and half of those are unanswered.
    INSERT INTO tellwell.received_messages (recipient_id, sender, chat_id, message_ids, at, text, notification_id,
                                            is_open)
    SELECT recipient_id, 'default', id, ARRAY[id], at, 'Thank you', id, id % 20 = 0 FROM planned WHERE id % 10 = 0;
    INSERT INTO tellwell.feed_signatures (subject, signature, recipient_id, first_posted_at, notification_id)
    SELECT 'subject-' || id % 1000, id, recipient_id, at, id FROM planned WHERE id % 10 = 0;
    INSERT INTO tellwell.changes
    SELECT tellwell.place_at(at), at, 'notification.' || state, jsonb_build_object('id', id, 'recipient', recipient_id)
      FROM planned WHERE state <> 'pending';
    INSERT INTO tellwell.webhook (fingerprint, seen_at, posted_through, failures, failing_since, retry_at, failed_place,
                                  last_status, last_error)
    SELECT '', now() + interval '1 h', 0, 280, min(at), now() + interval '1 h', min(place), 503, 'HTTP 503'
      FROM tellwell.changes;
    -- No worker runs, but without one on record the pages would skip their estimates.
    INSERT INTO tellwell.workers VALUES ('benchmark', now() + interval '1 h');
    UPDATE tellwell.senders SET per_second = 30;
"""
# From following a link, or from a click, until Streamlit has run the page and the browser has painted what it sent.
_WATCH = """() => { window.taken = new Promise(resolve => {
    const app = document.querySelector("[data-testid=stApp]");
    let began = performance.now();
    addEventListener("pointerdown", () => { began = performance.now(); }, {capture: true, once: true});
    new MutationObserver((_, observer) => {
        if (app.dataset.testScriptState !== "notRunning") return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)));
    }).observe(app, {attributeFilter: ["data-test-script-state"]});
}); }"""
_FOLLOW = f"""address => {{
    ({_WATCH})();
    history.pushState({{}}, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
    return window.taken;
}}"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deliveries", type=int, default=1_000_000)
    parser.add_argument("--loads", type=int, default=5)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the database there for the next run")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        embedded_database((options.keep or Path(folder)) / "postgres", durable=False) as url,
        connect(url) as conn,
    ):
        _prepare(conn, options.deliveries)
        count = scalar(conn, "SELECT count(*) FROM tellwell.deliveries")
        print(f"{count:,} deliveries, PostgreSQL {conn.info.server_version // 10000}, {os.cpu_count()} cores")
        with signed_in(conn, url, folder) as page:
            medians = [timed(page, *each, loads=options.loads) for each in _pages(conn)]
            medians += [timed(page, *each, loads=options.loads) for each in _clicks(conn)]
            controls.pause_sending(conn, actor="benchmark")
            medians.append(timed(page, "Credentials, paused", "/credentials", "Will send on", loads=options.loads))
            began = time.perf_counter()
            page.goto(urljoin(page.url, "/failed"))
            page.get_by_text("Preview retry").wait_for()
            print(f"\nReloading the whole app at Failed took {1000 * (time.perf_counter() - began):.0f} ms.")
            print(f"Load average {os.getloadavg()[0]:.1f}")
    return int(max(medians) >= BUDGET_MS)


def _prepare(conn: Conn, total: int) -> None:
    schema.migrate(conn)
    catalog.sync(conn, load_catalog(None).kinds.values(), drop_others=True)
    if filled_at := scalar(conn, "SELECT created_at FROM tellwell.recipients LIMIT 1"):
        # A kept database is seen as of when it was filled, or its deliveries would have left the last 24 hours.
        clock.install(conn, frozen_at=filled_at)
        controls.resume_sending(conn, actor="benchmark")
        conn.execute("DELETE FROM tellwell.staff")
    else:
        conn.execute(_FILL.format(total=total, people=total // 10).encode(), prepare=False)
        conn.execute("VACUUM ANALYZE")
    # The rows were given their ids, and a preview publishes an event of its own.
    conn.execute(
        """
        SELECT setval('tellwell.notification_ids', (SELECT max(id) FROM tellwell.deliveries)),
               setval(pg_get_serial_sequence('tellwell.events', 'id'), (SELECT max(id) FROM tellwell.events))
        """
    )


def _pages(conn: Conn) -> list[tuple[str, str, str]]:
    """Each page's name, its address, and text that shows that it loaded in full. None of the sidebar's is missed."""
    failed = scalar(conn, "SELECT min(id) FROM tellwell.deliveries WHERE state = 'failed'")
    named = [
        ("Overview", "/", "First deadline"),
        ("Search, a recipient", "/search?q=person-77", "Latest for"),
        ("Search, a chat", "/search?q=1000077", "Latest for"),
        ("Search, the broadcast's key", "/search?q=event-0", "Notifications of this event"),
        ("Search, an action", "/search?q=action-1", "Notifications with this action"),
        ("Search, a feed", "/search?q=subject-10", "Items of this feed"),
        ("Search, a busy chat", "/search?q=-100", "Sent to this chat"),
        ("Notification", f"/notification?id={failed}", "Link to this page"),
        ("Uncertain", "/uncertain", "Mark as reviewed"),
        ("Failed", "/failed?period=all", "Preview retry"),
        ("Suppressed, one cause", "/failed?state=suppressed&cause=muted", "Muted: "),
        ("Failing attempts", "/failed?show=attempts", "Deliveries that failed for good"),
        ("Broadcasts", "/broadcasts", "to go"),
        ("The broadcast to 100,000", "/broadcasts?key=event-0", "Should be done"),
        ("Recipients", "/recipients", "To come back"),
        ("One recipient", "/recipients?id=person-77", "History of changes"),
        ("Replies", "/replies", "Dealt with"),
        ("One reply", "/replies?id=1", "What they wrote"),
        ("Senders", "/senders", "Busiest minute"),
        ("Credentials", "/credentials", "Updates set aside"),
        ("Webhook", "/webhook", "Next in line"),
        ("Audit", "/audit", "Page 1"),
    ]
    timed = {address[1:].partition("?")[0] or "overview" for _, address, _ in named}
    others = [view.path for view in navigation.VIEWS if view.path not in timed]
    return named + [(path.capitalize(), f"/{path}", path.capitalize()) for path in others]


def _clicks(conn: Conn) -> list[tuple[str, str, str, Callable[[Page], Locator]]]:
    """As `_pages`, and what to click there. Only the click is timed."""

    def sender(page: Page) -> Locator:
        page.get_by_role("combobox", name="Sender").press_sequentially("default", delay=50)
        return page.get_by_role("option", name="Bot default")

    sent = scalar(conn, "SELECT min(id) FROM tellwell.deliveries WHERE state = 'sent'")
    return [
        ("Overview, 30 days", "/", "First deadline", lambda page: page.get_by_text("30 days", exact=True)),
        ("Overview, one sender", "/", "First deadline", sender),
        (
            "Revealing content",
            f"/notification?id={sent}",
            "As it was sent",
            lambda page: page.get_by_text("Reveal content"),
        ),
    ]


def timed(
    page: Page, name: str, address: str, proof: str, target: Callable[[Page], Locator] | None = None, *, loads: int
) -> float:
    taken: list[float] = []
    for _ in range(loads):
        page.evaluate(_FOLLOW, "/notification" if address.startswith("/search") else "/search")
        taken.append(page.evaluate(_FOLLOW, address))
        if target:
            found = target(page)
            found.wait_for()
            page.evaluate(_WATCH)
            found.click()
            taken[-1] = page.evaluate("window.taken")
        page.get_by_test_id("stMain").get_by_text(proof).first.wait_for()
        assert not page.get_by_text("error of Tellwell's own").count(), f"{name} failed"
    print(f"| {name} | {statistics.median(taken):.0f} | {max(taken):.0f} |", flush=True)
    return statistics.median(taken)


@contextmanager
def signed_in(conn: Conn, url: str, folder: str) -> Iterator[Page]:
    """An admin's tab of a console of its own. It prints the head of the table that `timed` fills."""
    password = secrets.token_urlsafe()
    staff.add(conn, "sam", staff.Role.ADMIN, passwords.hashed(password), actor="benchmark")
    with _console(url, folder) as origin, sync_playwright() as playwright:
        browser = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.goto(f"{origin}/search")
        page.get_by_label("Name").fill("sam")
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        page.get_by_text("Type an id").wait_for(timeout=120_000)
        print(f"Load average {os.getloadavg()[0]:.1f}\n\n| Page | Median, ms | Slowest, ms |\n|---|---|---|")
        yield page


@contextmanager
def _console(url: str, folder: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    env = {name: value for name, value in os.environ.items() if not name.startswith("TELLWELL_")}
    own = {"DATABASE_URL": url, "STATE_DIR": folder, "CONSOLE_PORT": str(port), "ENV_FILE": os.devnull}
    env |= {f"TELLWELL_{name}": value for name, value in own.items()}
    with subprocess.Popen([sys.executable, "-m", "cli", "console"], env=env) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


if __name__ == "__main__":
    sys.exit(main())
