"""Runs an installed Tellwell as a newcomer would. Start it with that environment's Python, outside the checkout."""

import os
import socket
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from sandbox import Sandbox
from tellwell_client import Tellwell
from tellwell_command.imports import PACKAGES

CHECKOUT = Path(__file__).resolve().parents[1]
INSTALLED = Path(sysconfig.get_path("purelib"))
STATE = Path("state").absolute()
NOT_SHIPPED = ("benchmarks", "examples", "tests")


def require_every_file() -> None:
    markers = (*CHECKOUT.glob("*/__init__.py"), *CHECKOUT.glob("client/src/*/__init__.py"))
    packages = [marker.parent for marker in markers if marker.parent.name not in NOT_SHIPPED]
    files = [file.relative_to(each.parent) for each in packages for file in each.rglob("[!.]*") if file.is_file()]
    wanted = [file for file in files if file.parent.name != "__pycache__"]
    if missing := [str(file) for file in wanted if not (INSTALLED / file).is_file()]:
        sys.exit(f"The wheels lack {', '.join(missing)}")
    for file in (CHECKOUT / "deploy").iterdir():
        if not Path(sys.prefix, "share/tellwell", file.name).is_file():
            sys.exit(f"The wheel lacks deploy/{file.name}")


def make_a_project_here() -> None:
    """One that has every name that Tellwell has. Whatever is started has it as its folder and on PYTHONPATH."""
    for name in PACKAGES:
        Path(name).mkdir()
        Path(name, "__init__.py").write_text(f"raise ImportError('this is the {name} of the project')")
    os.environ["PYTHONPATH"] = str(Path.cwd())


def free_ports() -> dict[str, str]:
    # All are held until the last is chosen, so that no two are the same.
    with ExitStack() as stack:
        return {
            f"{name}_PORT": str(stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1])
            for name in ("API", "CONSOLE", "GATEWAY", "SANDBOX")
        }


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 240
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Gave up waiting for {what}")
        time.sleep(0.2)


@contextmanager
def running(command: str, ready: str, settings: dict[str, str]) -> Iterator[None]:
    env = {name: value for name, value in os.environ.items() if "TELLWELL" not in name and name != "DATABASE_URL"}
    env |= {f"TELLWELL_{name}": value for name, value in (settings | {"STATE_DIR": str(STATE)}).items()}
    log = Path(f"{command}.log")
    with log.open("w") as output:
        program = Path(sys.executable).with_name("tellwell")
        process = subprocess.Popen([program, command], env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        wait_for(ready, lambda: ready in log.read_text() or process.poll() is not None)
        if process.poll() is not None:
            sys.exit(f"tellwell {command} ended early")
        yield
    except BaseException:
        print(log.read_text(), file=sys.stderr)
        raise
    finally:
        process.terminate()
        process.wait(90)
    if process.returncode != 0 or any(word in log.read_text() for word in ("Traceback", "collides")):
        sys.exit(f"{log.read_text()}\ntellwell {command} did not run cleanly")
    print(f"tellwell {command} works when installed")


def deliver_one(port: str, key_file: Path) -> None:
    with Tellwell(f"http://127.0.0.1:{port}", api_key=key_file.read_text()) as client:
        published = client.publish(key="installed", kind="invitation", recipients=["chat:7"], data={"title": "Tea"})
        id = published["notifications"][0]["id"]
        wait_for("the delivery", lambda: client.get_notification(id)["state"] == "sent")


def main() -> None:
    require_every_file()
    make_a_project_here()
    ports = free_ports()
    with running("demo", "The demo is running", ports):
        for page in ("SANDBOX_PORT", "CONSOLE_PORT"):
            httpx.get(f"http://127.0.0.1:{ports[page]}/", timeout=60).raise_for_status()
        mails = httpx.get(f"http://127.0.0.1:{ports['SANDBOX_PORT']}/sandbox/mail/messages?address=ben@example.org")
        if "Salsa" not in mails.text:
            sys.exit("Ben did not get the offer by e-mail")
        deliver_one(ports["API_PORT"], STATE / "demo" / "api-key")
    ports = free_ports()
    with (
        Sandbox() as telegram,
        running("up", "Tellwell is running", ports | {"BOT_TOKEN": telegram.token, "TELEGRAM_URL": telegram.url}),
    ):
        deliver_one(ports["API_PORT"], STATE / "api-key")


if __name__ == "__main__":
    main()
