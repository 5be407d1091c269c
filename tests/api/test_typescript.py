"""The OpenAPI document, through real openapi-typescript, tsc and openapi-fetch, with their default options."""

import json
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.harness import free_port
from tests.installing import from_npm

KEY = "key-of-the-typescript-application"


@pytest.mark.long
def test_ordinary_calls_compile_and_work_and_wrong_ones_do_not_compile(api, tellwell, tmp_path):
    modules = from_npm("openapi-typescript@7.13.0", "openapi-fetch@0.17.0", "typescript@5.9.3")
    (tmp_path / "node_modules").symlink_to(modules)
    (tmp_path / "openapi.json").write_text(api.get("/openapi.json").text)
    shutil.copy(Path(__file__).with_name("calls.mts"), tmp_path)
    port = free_port()
    tellwell.start("api", api_port=port, api_key=KEY)

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(modules / ".bin/openapi-typescript", "openapi.json", "-o", "tellwell.d.ts")
    run(modules / ".bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "calls.mts")
    with httpx.Client(transport=httpx.HTTPTransport(retries=8)) as patient:
        patient.get(f"http://127.0.0.1:{port}/health").raise_for_status()
    script = "import('./calls.mjs').then(m => m.main(...process.argv.slice(1))).then(JSON.stringify).then(console.log)"

    assert json.loads(run("node", "-e", script, f"http://127.0.0.1:{port}", KEY)) == {
        "size": 3,
        "preview": "Order 7 is paid.",
        "state": "pending",
        "text": "Order 7 is paid.",
        "changes": ["ada: chat_id,locale de"],
        "refused": "recipients",
    }
