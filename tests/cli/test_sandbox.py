"""`tellwell sandbox`."""

import re
import shlex
import signal
import subprocess

import httpx

from tests.harness import eventually


def test_it_needs_no_setting_and_the_call_that_it_prints_works(tellwell):
    process = tellwell.start("sandbox", "--port", "0", fresh=True, database_url="not a URL")
    eventually(lambda: "curl" in process.output())
    example = shlex.split(process.output().splitlines()[-1])
    url, port = re.search(r"Address +(http://127\.0\.0\.1:(\d+))", process.output()).groups()

    subprocess.run([*example, "--fail", "--noproxy", "*"], check=True, capture_output=True, timeout=10)
    [message] = httpx.get(f"{url}/sandbox/messages?chat_id=42", trust_env=False).json()["items"]
    second = tellwell.run("sandbox", "--port", port)
    process.send_signal(signal.SIGINT)

    assert message["text"] == "Hello"
    assert (second.returncode, f"Cannot listen on port {port}" in second.stderr) == (1, True)
    assert process.wait(10) == 0
    assert not (tellwell.folder / "state").exists()
