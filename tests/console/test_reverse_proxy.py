"""The console under a sub-path, behind nginx with TLS and the configuration that the docs show."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import trustme
from playwright.sync_api import expect

from console.auth import passwords
from db.support.access import staff
from tests.harness import eventually, free_port

pytestmark = pytest.mark.long
DOCS = Path(__file__).parents[2] / "docs"
PASSWORD = "correct horse battery"


def documented_configuration(folder, port, console_port):
    [server] = [
        found
        for page in DOCS.rglob("console-access.md")
        for found in re.findall(r"```nginx\n([^`]*)", page.read_text())
    ]
    for theirs, ours in (("443", f"127.0.0.1:{port}"), (":8501", f":{console_port}"), ("/etc/ssl", str(folder))):
        server = re.sub(rf"{theirs}(?=[ ;/])", ours, server)
    spools = "".join(f"{each}_temp_path {folder};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    return f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {spools} {server} }}"


def wait_until_listening(process, port):
    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(is_listening)


@pytest.fixture
def url(tellwell, service, tmp_path):
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs nginx")
    staff.add(service.conn, "maya", staff.Role.OPERATOR, passwords.hashed(PASSWORD), actor="test")
    port, console_port = free_port(), free_port()
    url = f"https://localhost:{port}/support"
    certificate = trustme.CA().issue_cert("localhost")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "example.com.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "example.com.key")
    (tmp_path / "nginx.conf").write_text(documented_configuration(tmp_path, port, console_port))
    # The folder is also a project with a Streamlit app and packages of its own.
    for name, text in ((".streamlit/config.toml", "server.baseUrlPath = 'shop'"), ("db/__init__.py", "1 / 0")):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    console = tellwell.start("console", console_port=console_port, console_url=url)
    with subprocess.Popen([program, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            wait_until_listening(nginx, port)
            wait_until_listening(console, console_port)
            yield url
        finally:
            nginx.terminate()
    assert "Traceback" not in console.output()


@pytest.fixture
def page(browser):
    expect.set_options(timeout=60_000)
    with browser.new_page(viewport={"width": 1300, "height": 1000}, ignore_https_errors=True) as page:
        page.set_default_timeout(60_000)
        yield page
    expect.set_options(timeout=None)


def test_the_proxy_says_where_a_guess_came_from_whatever_the_guesser_claims(page, url, service):
    form, claim = {"name": "maya", "password": "a wrong guess"}, {"X-Forwarded-For": "192.0.2.66"}

    answers = [page.request.post(f"{url}/sign-in", form=form, headers=claim).status for _ in range(6)]

    assert answers == [401] * 5 + [429]
    [slowed] = service.rows("SELECT detail FROM tellwell.audit WHERE action = 'slow_sign_in'")
    assert slowed["detail"] == {"name": "maya", "address": "127.0.0.1"}


def test_staff_sign_in_follow_links_export_and_sign_out(page, url, failure):
    notification = failure(key="by-proxy")
    answers = []
    page.on("response", lambda response: answers.append((response.status, response.url)))

    page.goto(f"{url}/failed")
    page.get_by_label("Name").fill("maya")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Malformed request").click()
    expect(page.get_by_text("Malformed request: 1 delivery")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export as CSV").click()
    assert '"by-proxy"' in download.value.path().read_text()

    page.get_by_role("link", name=f"#{notification}").click()
    link = f"{url}/notification?id={notification}"
    expect(page.get_by_text(link)).to_be_visible()
    assert page.url == link
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("1 delivery failed")).to_be_visible()
    page.reload()
    expect(page.get_by_text("1 delivery failed")).to_be_visible()
    [cookie] = [each for each in page.context.cookies() if each["name"] == "tellwell_session"]
    assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == ("/support", True, True)
    assert page.request.get(f"{url}/_stcore/metrics").status == 404

    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Sign in").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert page.request.get(download.value.url, max_redirects=0).status == 303
    assert [each for each in answers if not each[1].startswith((url, "data:", "blob:"))] == []
