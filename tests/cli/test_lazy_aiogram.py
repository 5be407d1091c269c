"""`up` leaves aiogram's types unbuilt, so each that Tellwell imports must build by itself on first use."""

import ast
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
# Each in a fork of its own, so that none profits from what another has built.
BUILD_EACH = """
import importlib, os, sys
import cli.lazy_aiogram, aiogram, pydantic
assert not aiogram.types.Message.__pydantic_complete__
for module, name in (each.split(":") for each in sys.argv[1:]):
    model = getattr(importlib.import_module(module), name)
    if isinstance(model, type) and issubclass(model, pydantic.BaseModel) and name != "TelegramMethod":
        if os.fork() == 0:
            try:
                model()
            except pydantic.ValidationError:
                pass
            os._exit(0 if model.__pydantic_complete__ else 1)
        print(name, os.wait()[1], flush=True)
"""


def test_every_model_that_the_source_imports_builds_on_first_use():
    sources = [
        file for package in ("actors", "bot", "bridge", "gateway") for file in (CHECKOUT / package).rglob("*.py")
    ]
    imported = {
        f"{node.module}:{each.name}"
        for file in sources
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module in ("aiogram.types", "aiogram.methods")
        for each in node.names
    }

    ran = subprocess.run([sys.executable, "-c", BUILD_EACH, *imported], cwd=CHECKOUT, capture_output=True, text=True)

    statuses = dict(line.split() for line in ran.stdout.splitlines())
    assert (ran.returncode, ran.stderr) == (0, "")
    assert {"SendMessage", "InputMediaPhoto"} <= statuses.keys()
    assert set(statuses.values()) == {"0"}


def test_a_model_that_is_given_only_as_a_dict_builds_too():
    entities = "[{'type': 'bold', 'offset': 0, 'length': 2}]"
    program = f"""
import cli.lazy_aiogram
from aiogram.methods import EditMessageText
from aiogram.types import InputMediaPhoto
print(EditMessageText(chat_id=1, message_id=1, text="Hi", entities={entities}).entities[0].model_dump()["type"])
print(InputMediaPhoto(media="file", caption="Hi", caption_entities={entities}).caption_entities[0].model_dump()["type"])
"""

    ran = subprocess.run([sys.executable, "-c", program], cwd=CHECKOUT, capture_output=True, text=True)

    assert (ran.stdout, ran.stderr) == ("bold\nbold\n", "")
