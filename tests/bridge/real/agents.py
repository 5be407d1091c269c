"""The real agents: how each is installed and pointed at the scripted model, and what it calls its tools."""

import json
from pathlib import Path

from tests.bridge.real.model import Use
from tests.installing import from_npm, from_pypi

KEY = "key-of-the-scripted-model"


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


class DeepAgents:
    reopens_threads = takes_documents = False

    def command(self):
        pins = ("deepagents-acp==0.0.13", "agent-client-protocol==0.12.1", "deepagents==0.7.32")
        return [from_pypi(*pins, "langchain-openai==1.8.11") / "python", Path(__file__).with_name("deep_agent.py")]

    def configure(self, home, url):
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY, "LANGSMITH_TRACING": "false"}

    def run(self, command):
        return Use("execute", {"command": command})

    def edit(self, file, old, new):
        return Use("edit_file", {"file_path": f"/{file.name}", "old_string": old, "new_string": new})


class OpenCode:
    reopens_threads = takes_documents = True

    def command(self):
        return [from_npm("opencode-ai@1.19.5") / ".bin/opencode", "acp"]

    def configure(self, home, url):
        folder = home / ".config/opencode"
        models = {"scripted": {"modalities": {"input": ["text", "image"], "output": ["text"]}}}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1", "apiKey": KEY}}
        config = {
            "provider": {"local": provider | {"models": models}},
            "enabled_providers": ["local"],
            "model": "local/scripted",
            "permission": {"bash": "ask", "edit": "ask"},
            "share": "disabled",
        }
        _write(folder / "opencode.json", config)
        # It downloads its library for plug-ins at each start, unless this folder seems to have it.
        (folder / "node_modules").mkdir()
        _write(folder / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
        unwanted = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted}

    def run(self, command):
        return Use("bash", {"command": command, "description": "Tidies up"})

    def edit(self, file, old, new):
        return Use("edit", {"filePath": str(file), "oldString": old, "newString": new})


class GeminiCli:
    reopens_threads = takes_documents = True

    def command(self):
        return [from_npm("@google/gemini-cli@0.72.0") / ".bin/gemini", "--acp", "--model", "gemini-2.5-flash"]

    def configure(self, home, url):
        config = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},
        }
        _write(home / ".gemini/settings.json", config)
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def run(self, command):
        return Use("run_shell_command", {"command": command, "description": "Tidies up"})

    def edit(self, file, old, new):
        return Use("replace", {"file_path": str(file), "instruction": "Mend it", "old_string": old, "new_string": new})
