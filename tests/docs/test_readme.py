"""The README's three ways in, against a real `tellwell up`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client.support import blocks
from tests.commands import Commands
from tests.harness import eventually, free_port


@pytest.mark.long
def test_each_way_in_delivers(telegram, tmp_path):
    ports = {"8080": free_port(), "8082": free_port()}
    settings = {"api_port": ports["8080"], "gateway_port": ports["8082"], "console_port": free_port(), "api_key": "key"}
    commands = Commands(tmp_path, bot_token=telegram.token, telegram_url=telegram.url, **settings)
    env = commands.env() | {"no_proxy": "127.0.0.1"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    try:
        up = commands.start("up")
        eventually(lambda: "Gateway" in up.output() and "The worker is running" in up.output(), timeout=180)
        for language, code in blocks("../README.md")[2:5]:
            moved = re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(ports[port[0]]), code)
            program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
            subprocess.run([*program, moved], env=env, cwd=tmp_path, check=True)
        eventually(lambda: len(telegram.messages(123)) >= 3)
    finally:
        commands.close()

    assert [each.text[:10] for each in telegram.messages(123)[:3]] == ["The backup", "Order 7 is", "Filesystem"]
