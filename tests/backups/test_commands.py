"""`tellwell backup`, `restore` and `restored`, on an outside database and on the embedded one."""

import os
import shutil
import stat
import subprocess
from collections import Counter

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from db.backups.dumps import DumpError, open_dumps
from db.core import calls
from db.core.connection import connect, scalar
from db.embedded import embedded_database
from tests.client.support import as_application
from tests.commands import Commands
from tests.harness import ADA, eventually


@pytest.fixture
def dump(tellwell, service, tmp_path):
    service.waiting = service.publish("message")
    assert tellwell.run("backup", tmp_path / "dump").returncode == 0
    service.run_due()
    service.conn.execute("DELETE FROM tellwell.workers")
    return tmp_path / "dump"


@pytest.mark.long
def test_a_restore_keeps_the_application_s_grant_and_tells_what_is_in_doubt(tellwell, service, tmp_path):
    application, waiting = as_application(service.url), service.publish("message")
    tellwell.run("backup", "dump")
    assert "A worker is running" in tellwell.run("restore", "dump", "--yes").stderr
    forgotten = service.publish("message")
    service.conn.execute("DELETE FROM tellwell.workers")

    ran = tellwell.run("restore", "dump", "--yes")

    assert (ran.returncode, ran.stderr, "1 waiting notification may have been sent" in ran.stdout) == (0, "", True)
    assert stat.S_IMODE((tmp_path / "dump").stat().st_mode) == 0o600
    assert service.status(waiting)["may_have_arrived"]
    with connect(application) as theirs:
        assert calls.publish(theirs, service.event("message"))["notifications"][0]["id"] > forgotten


def test_no_password_of_the_url_is_on_a_command_line(conn, database_url, tmp_path, monkeypatch):
    url = make_conninfo(database_url, sslpassword="key's secret")
    secrets = ["key's secret", conninfo_to_dict(url).get("password") or "login secret"]
    commands, start = [], subprocess.Popen.__init__

    def noting(self, command, **options):
        commands.append(" ".join(map(str, command)))
        start(self, command, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", noting)
    with open_dumps(conn, make_conninfo(url, password=secrets[1])) as dumps:
        dumps.write(tmp_path / "dump")

    assert (tmp_path / "dump").read_bytes().startswith(b"PGDMP")
    assert "--dbname" in commands[-1]
    assert not [each for each in commands if "password=" in each or any(secret in each for secret in secrets)]
    with pytest.raises(DumpError, match="Move sslpassword"), open_dumps(conn, make_conninfo(url, service="theirs")):
        pass


@pytest.mark.long
def test_a_planned_move_leaves_nothing_in_doubt(tellwell, service, dump, empty_database):
    ran = tellwell.run("restore", dump, "--nothing-lost", database_url=empty_database)

    with connect(empty_database) as moved:
        assert (ran.returncode, scalar(moved, "SELECT tellwell.is_unchecked()")) == (0, False)
        assert not calls.get_notification(moved, service.waiting)["may_have_arrived"]
        assert calls.publish(moved, service.event("message"))["notifications"][0]["id"] == service.waiting + 1


@pytest.mark.long
@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ("cut short", "end of file"),
        ("not a dump", "does not appear to be a valid archive"),
        ("not confirmed", "Aborted"),
        ("newer", "a later version of Tellwell"),
        ("a view", "public.theirs"),
    ],
)
def test_a_restore_that_cannot_be_made_changes_nothing(tellwell, service, dump, mistake, said):
    if mistake == "cut short":
        dump.write_bytes(dump.read_bytes()[:-300])
    elif mistake == "not a dump":
        dump.write_text("Dear diary\n" * 100)
    elif mistake == "newer":
        service.conn.execute("INSERT INTO tellwell.migrations VALUES (9999, 'later')")
        tellwell.run("backup", dump)
    elif mistake == "a view":
        service.conn.execute("CREATE VIEW public.theirs AS SELECT id FROM tellwell.inbox")
    service.publish("message")
    before = service.everything_stored()

    ran = tellwell.run("restore", dump, stdin="n\n" if mistake == "not confirmed" else "y\n")

    assert (ran.returncode, said in ran.stderr, "Traceback" in ran.stderr) == (1, True, False), ran.stderr
    assert service.everything_stored() == before


def test_a_backup_that_cannot_be_written_says_where(tellwell):
    ran = tellwell.run("backup", "nowhere/dump")

    assert (ran.returncode, "Cannot write nowhere/dump: No such file" in ran.stderr) == (1, True)


@pytest.mark.parametrize(
    ("name", "said"), [("notes", "is not a backup"), ("pipe", "only to a file"), ("-", "only to a file")]
)
def test_a_backup_takes_the_place_of_nothing_but_a_backup(tellwell, tmp_path, name, said):
    (tmp_path / "notes").write_text("Dear diary")
    os.mkfifo(tmp_path / "pipe")

    ran = tellwell.run("backup", name)

    assert (ran.returncode, said in ran.stderr) == (1, True)
    assert ((tmp_path / "notes").read_text(), (tmp_path / "pipe").is_fifo()) == ("Dear diary", True)


def test_a_backup_follows_a_link_and_fills_an_empty_file(tellwell, tmp_path):
    (tmp_path / "elsewhere").touch()
    (tmp_path / "link").symlink_to("elsewhere")

    assert tellwell.run("backup", "link").returncode == 0
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "elsewhere").read_bytes()[:5]) == (True, b"PGDMP")


@pytest.mark.parametrize("options", [[], ["--nothing-lost"]])
def test_it_is_too_late_to_tell_of_a_restore_once_a_worker_runs(tellwell, service, options):
    waiting = service.publish("message")

    ran = tellwell.run("restored", *options)

    assert (ran.returncode, "A worker is running" in ran.stderr) == (1, True)
    assert not service.status(waiting)["may_have_arrived"]


@pytest.mark.long
def test_ids_skip_all_the_lost_time_of_a_backup_from_before_restores_were_noticed(tellwell, service):
    last = service.publish("message")
    service.conn.execute("DELETE FROM tellwell.lineage; DELETE FROM tellwell.pulse; DELETE FROM tellwell.workers")
    service.conn.execute("UPDATE tellwell.watch SET noted_at = clock_timestamp() - interval '1 hour'")
    tellwell.run("backup", "dump")

    assert tellwell.run("restore", "dump", "--yes").returncode == 0
    assert service.publish("message") > last + 3600 * 100_000


@pytest.mark.long
def test_a_restore_that_stops_after_the_data_is_back_says_how_to_finish(tellwell, dump, tmp_path):
    (tmp_path / "kinds").mkdir()
    (tmp_path / "kinds" / "kinds.toml").write_text("=")

    ran = tellwell.run("restore", dump, "--yes", "--nothing-lost", kinds_dir=tmp_path / "kinds")

    assert (ran.returncode, "Restored" in ran.stdout) == (2, True)
    assert "`tellwell migrate` and `tellwell restored --nothing-lost`" in ran.stderr


def put_back_as_rsync_does(copy, folder):
    for path in [each for each in folder.rglob("*") if each.is_file()]:
        if not (copy / path.relative_to(folder)).exists():
            path.unlink()
    owner = (folder / "postgres" / "server").stat()
    for source in [each for each in copy.rglob("*") if each.is_file()]:
        path = folder / source.relative_to(copy)
        if not path.exists() or path.stat().st_mtime_ns != source.stat().st_mtime_ns:
            shutil.copy2(source, path)
            os.chown(path, owner.st_uid, owner.st_gid)


@pytest.mark.long
@pytest.mark.parametrize("way", ["tellwell restore", "a copy of the folder", "a copy of what has changed"])
def test_every_duplicate_of_a_broadcast_to_300_is_on_record(telegram, tmp_path, way):
    own = Commands(tmp_path, bot_token=telegram.token, telegram_url=telegram.url, rate_per_second=100)
    state, chats = tmp_path / "state", range(ADA, ADA + 300)

    def publish(conn, key, to):
        event = {"key": key, "kind": "message", "recipients": [f"chat:{each}" for each in to], "data": {"text": key}}
        return {each["recipient"]: each["id"] for each in calls.publish(conn, event)["notifications"]}

    def work(until):
        with embedded_database(state / "postgres") as url, connect(url) as conn:
            worker = own.start("worker")
            eventually(lambda: until(conn), timeout=90)
            worker.terminate()
            worker.wait(60)

    def is_done(conn):
        return not scalar(conn, "SELECT count(*) FROM tellwell.deliveries WHERE finished_at IS NULL")

    try:
        own.run("migrate")
        with embedded_database(state / "postgres") as url, connect(url) as conn:
            ids = publish(conn, "news", chats)
        work(until=lambda _: len(telegram.calls("sendMessage")) >= 40)
        if way == "tellwell restore":
            assert own.run("backup", "dump").returncode == 0
        else:
            shutil.copytree(state, tmp_path / "copy")
        sent_before = len(telegram.calls("sendMessage"))
        with embedded_database(state / "postgres") as url, connect(url) as conn:
            forgotten = publish(conn, "forgotten", [1])
        work(until=is_done)

        if way == "a copy of what has changed":
            put_back_as_rsync_does(tmp_path / "copy", state)
        elif way == "tellwell restore":
            shutil.rmtree(state)
            assert own.run("restore", "dump").returncode == 0
        else:
            shutil.rmtree(state)
            shutil.copytree(tmp_path / "copy", state)
        work(until=is_done)

        with embedded_database(state / "postgres") as url, connect(url) as conn:
            admitted = {to for to, id in ids.items() if "twice" in calls.get_notification(conn, id)["explanation"]}
            assert publish(conn, "new", [2])["chat:2"] > forgotten["chat:1"]
            assert scalar(conn, "SELECT count(*) FROM tellwell.incidents WHERE cause = 'restored'") == 1
    finally:
        own.close()
    copies = Counter({f"chat:{each}": len(telegram.messages(each)) for each in chats})
    assert admitted == {to for to, count in copies.items() if count == 2}
    assert (len(admitted), min(copies.values())) == (300 - sent_before, 1)
    assert admitted
