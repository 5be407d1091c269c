"""Writes the schema `tellwell` to a file and reads it back, with PostgreSQL's own programs."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from db.core import schema
from db.core.connection import Conn, column
from db.embedded.binaries import bundled_folders, system_folders

_SIGNATURE = b"PGDMP"
# The schema itself stays, with its owner and its grants: our user may have no right to make it again.
_EMPTY = """
BEGIN;
SET LOCAL lock_timeout = '30s';
SET LOCAL client_min_messages = warning;
DO $$
DECLARE
    dropping text;
BEGIN
    IF to_regnamespace('tellwell') IS NULL THEN
        CREATE SCHEMA tellwell;
    END IF;
    FOR dropping IN
        SELECT format('DROP %s IF EXISTS %s CASCADE', CASE classid WHEN 'pg_type'::regclass THEN 'TYPE' ELSE
                      replace(type, 'composite ', '') END, identity)
          FROM pg_depend, pg_identify_object(classid, objid, 0)
         WHERE refclassid = 'pg_namespace'::regclass AND refobjid = 'tellwell'::regnamespace AND deptype = 'n'
         ORDER BY type <> 'table'
    LOOP
        EXECUTE dropping;
    END LOOP;
END $$;
"""
_COMMIT = """
DO $$ BEGIN
    IF (SELECT max(version) FROM tellwell.migrations) > {latest} THEN
        RAISE 'the backup was made by a later version of Tellwell, so upgrade first';
    END IF;
END $$;
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA tellwell FROM PUBLIC;
COMMIT;
"""
# A view or a trigger has no schema in its own right, but its name ends in that of its table.
_DEPENDENTS = """
    SELECT DISTINCT theirs.identity
      FROM pg_depend, pg_identify_object(classid, objid, 0) AS theirs,
           pg_identify_object(refclassid, refobjid, 0) AS ours
     WHERE deptype = 'n' AND ours.schema = 'tellwell' AND theirs.schema IS DISTINCT FROM 'tellwell'
       AND theirs.identity !~ '(on|for) tellwell[.]' ORDER BY 1
"""


class DumpError(Exception):
    """The message says what went wrong. Nothing has been changed."""


class Dumps:
    def __init__(self, conn: Conn, address: str, secrets: Mapping[str, str]) -> None:
        self._conn, self._programs = conn, programs_for(conn.info.server_version // 10000)
        self._env = {**os.environ, **secrets, "LC_ALL": "C"}
        self._database = ["--no-password", f"--dbname={address}"]
        # An error's context would quote the row, and so a message's text.
        quiet = ["--no-psqlrc", "--quiet", "--set=VERBOSITY=terse", "--set=SHOW_CONTEXT=never"]
        self._psql = [f"{self._programs}/psql", *self._database, *quiet]

    def write(self, file: Path) -> None:
        """Only its owner can read the file. One that is there already stays until the new one is whole."""
        try:
            _require_replaceable(file)
            # Or a link to another disk would give way to a file on this one.
            target = Path(os.path.realpath(file))
            with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
                (draft := Path(folder, "draft")).touch(mode=0o600)
                self._run("pg_dump", *self._database, "--format=custom", "--schema=tellwell", f"--file={draft}")
                draft.replace(target)
        except OSError as error:
            raise DumpError(f"Cannot write {file}: {error.strerror}.") from None

    def restore(self, file: Path) -> list[str]:
        """Replaces the schema's contents, all or nothing. Returns the errors of grants that could not be made again."""
        contents = self._run("pg_restore", "--list", file.absolute())
        if " TABLE DATA tellwell migrations " not in contents:
            raise DumpError(f"{file} is not a backup of Tellwell.")
        if theirs := column(self._conn, _DEPENDENTS):
            raise DumpError(f"These depend on Tellwell's tables or functions. Drop them first: {', '.join(theirs)}")
        script = [f"{self._programs}/pg_restore", "--schema=tellwell", "--no-owner", "--no-acl", "--file=-"]
        command = [*self._psql, "--set=ON_ERROR_STOP=1"]
        with subprocess.Popen(command, env=self._env, stdin=PIPE, stdout=DEVNULL, stderr=PIPE, text=True) as psql:
            with suppress(BrokenPipeError):
                print(_EMPTY, file=psql.stdin, flush=True)
            reading = subprocess.run([*script, file.absolute()], stdout=psql.stdin, stderr=PIPE, text=True)
            # psql's own --single-transaction would commit the first half of a file that has been cut short.
            ending = "" if reading.returncode else _COMMIT.format(latest=schema.migrations()[-1][0])
            _, errors = psql.communicate(ending)
        if psql.returncode or reading.returncode:
            raise DumpError(_first_error(errors if psql.returncode and reading.returncode <= 0 else reading.stderr))
        self._conn.execute("DISCARD PLANS")
        return self._grant(file, contents)

    def analyze(self) -> None:
        """A dump has no statistics, and plans made without them are slow."""
        tables = column(
            self._conn, "SELECT 'tellwell.' || quote_ident(tablename) FROM pg_tables WHERE schemaname = 'tellwell'"
        )
        self._conn.execute(f"ANALYZE {', '.join(tables)}")

    def _grant(self, file: Path, contents: str) -> list[str]:
        """Apart from the rest, since a new server may lack the application's role."""
        with tempfile.NamedTemporaryFile("w") as chosen:
            print(*re.findall(r".* ACL (?:tellwell|- SCHEMA tellwell) .*", contents), sep="\n", file=chosen, flush=True)
            grants = self._run("pg_restore", f"--use-list={chosen.name}", "--no-owner", "--file=-", file.absolute())
        ran = subprocess.run(self._psql, env=self._env, input=grants, capture_output=True, text=True)
        return sorted(set(re.findall(r"ERROR: +(.*)", ran.stderr)))

    def _run(self, program: str, *arguments: str | Path) -> str:
        ran = subprocess.run([self._programs / program, *arguments], env=self._env, capture_output=True, text=True)
        if ran.returncode:
            raise DumpError(_first_error(ran.stderr))
        return ran.stdout


@contextmanager
def open_dumps(conn: Conn, url: str) -> Iterator[Dumps]:
    """Keeps the URL's passwords off the programs' command lines, which other users of the machine can read."""
    parameters = conninfo_to_dict(url)
    secrets = {"PGPASSWORD": str(parameters.pop("password"))} if "password" in parameters else {}
    with ExitStack() as stack:
        # The password of a client certificate's key has no variable, so it goes in a service file.
        if "sslpassword" in parameters:
            if "service" in parameters or "PGSERVICE" in os.environ:
                raise DumpError("Move sslpassword from the database's URL into the service file that it is used with.")
            file = stack.enter_context(tempfile.NamedTemporaryFile("w"))
            print(f"[tellwell]\nsslpassword={parameters.pop('sslpassword')}", file=file, flush=True)
            secrets |= {"PGSERVICEFILE": file.name, "PGSERVICE": "tellwell"}
        yield Dumps(conn, make_conninfo("", **parameters), secrets)


def _require_replaceable(file: Path) -> None:
    """The new file is renamed into place, which would destroy a pipe, a device, or a file that was named by mistake."""
    if str(file) == "-" or (file.exists() and not file.is_file()):
        raise DumpError("A backup can be written only to a file, not to a pipe or a device.")
    with suppress(FileNotFoundError), file.open("rb") as existing:
        if existing.read(len(_SIGNATURE)) not in (_SIGNATURE, b""):
            raise DumpError(f"{file} exists and is not a backup. Choose another name.")


def _first_error(printed: str) -> str:
    return printed.strip().partition("\n")[0]


def programs_for(server: int) -> Path:
    """The server's own version if it is here. A later pg_restore can write settings that the server does not know."""
    on_path = [Path(found).parent] if (found := shutil.which("pg_dump")) else []
    versions: dict[int, Path] = {}
    for folder in (*system_folders(), *bundled_folders(), *on_path):
        with suppress(OSError, subprocess.CalledProcessError):
            if named := re.search(r"\) (\d+)", subprocess.check_output([folder / "pg_dump", "--version"], text=True)):
                versions.setdefault(int(named[1]), folder)
    if usable := [each for each in versions if each >= server]:
        return versions[min(usable)]
    raise DumpError(f"This needs pg_dump, pg_restore and psql of PostgreSQL {server}. Install its client programs.")
