"""Starts Streamlit with defaults that suit a page of people's data."""

import os
from importlib.resources import files

from streamlit.web import bootstrap

from config import PREFIX, Settings


def serve(settings: Settings, database_url: str) -> None:
    os.environ[PREFIX + "DATABASE_URL"] = database_url
    options = {
        "server.address": "127.0.0.1",
        "server.port": settings.console_port,
        "server.allowedHosts": ["127.0.0.1", "localhost"],
        "server.headless": True,
        "server.fileWatcherType": "none",
        "browser.serverAddress": "127.0.0.1",
        "browser.gatherUsageStats": False,
        "client.showErrorDetails": "none",
        "client.toolbarMode": "minimal",
        "global.developmentMode": False,
        "logger.hideWelcomeMessage": True,
        "logger.level": "warning",
    }
    bootstrap.load_config_options(options)
    bootstrap.run(str(files("console") / "app.py"), False, [], options)
