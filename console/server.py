"""Starts Streamlit behind the gate, with defaults that suit a page of people's data."""

from contextlib import suppress
from importlib.resources import files
from socket import socket
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Route
from streamlit.web import bootstrap

from config import PREFIX, Settings, SettingsError, load
from config.uvicorn_connection import server_for
from console import deployment
from console.auth import sign_in
from console.auth.gate import Gate
from console.deployment import Deployment
from console.settings import LOOPBACK_NAMES, ConsoleSettings
from db.core.connection import Conn, open_pool
from db.support import demo
from db.support.access import staff
from domain.content.attachments import MAX_FILE_BYTES
from domain.text.templates import Templates

_OPTIONS = {
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.maxUploadSize": MAX_FILE_BYTES // 2**20,
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "runner.magicEnabled": False,
    # A full collection after every run takes longer than most pages do.
    "runner.postScriptGC": False,
    # With both themes given, Streamlit follows the browser. assets/style.css has the colours of what ui.py draws.
    "theme.baseFontSize": 15,
    "theme.showWidgetBorder": True,
    "theme.light.primaryColor": "#2160c4",
    "theme.light.backgroundColor": "#f8fafc",
    "theme.light.secondaryBackgroundColor": "#ffffff",
    "theme.light.textColor": "#1b2638",
    "theme.light.borderColor": "#d5dce6",
    "theme.dark.primaryColor": "#3574dc",
    "theme.dark.backgroundColor": "#0e1521",
    "theme.dark.secondaryBackgroundColor": "#172131",
    "theme.dark.textColor": "#e4eaf4",
    "theme.dark.borderColor": "#33425a",
    # The sidebar is dark in both, so one logo serves.
    "theme.sidebar.backgroundColor": "#14233c",
    "theme.sidebar.secondaryBackgroundColor": "#223657",
    "theme.sidebar.textColor": "#eef3fb",
    "theme.sidebar.borderColor": "#34496d",
}


def serve(settings: Settings, database_url: str, templates: Templates | None, port: socket) -> None:
    own = load(ConsoleSettings)
    own.check()
    with open_pool(database_url, size=4, pgbouncer=settings.pgbouncer) as pool:
        with pool.connection() as conn:
            is_demo = is_the_demo(conn, own, settings.console_host)
            secrets = oidc_secrets(conn, own) if own.console_sign_in == "oidc" else None
        site = Deployment(
            pool=pool,
            settings=own,
            service=settings,
            is_demo=is_demo,
            templates=templates,
            max_parts=settings.max_parts,
        )
        deployment.install(site)
        address = {
            "server.address": settings.console_host,
            "server.port": settings.console_port,
            "server.baseUrlPath": own.base_path.lstrip("/"),
        }
        bootstrap.load_config_options(_OPTIONS | address)
        form = Route(own.base_path + sign_in.PATH, sign_in.sign_in, methods=["GET", "POST"])
        routes = [form] if site.sign_in == "password" else []
        app = st.App(str(files("console") / "app.py"), secrets=secrets, routes=routes, middleware=[Middleware(Gate)])
        with suppress(KeyboardInterrupt):
            # The gate needs the true peer, not a forwarded one.
            server_for(app, proxy_headers=False, timeout_graceful_shutdown=5).run([port])


def is_the_demo(conn: Conn, own: ConsoleSettings, host: str) -> bool:
    if own.demo_pass is None:
        return False
    if host not in LOOPBACK_NAMES or not demo.is_marked(conn, own.demo_pass.get_secret_value()):
        raise SettingsError(f"{PREFIX}DEMO_PASS works only inside `tellwell demo`, on loopback. Remove it.")
    return True


def oidc_secrets(conn: Conn, own: ConsoleSettings) -> dict[str, Any]:
    assert own.console_oidc_client_secret is not None
    return {
        "auth": {
            "redirect_uri": f"{own.console_url}/oauth2callback",
            "cookie_secret": staff.cookie_secret(conn),
            "client_id": own.console_oidc_client_id,
            "client_secret": own.console_oidc_client_secret.get_secret_value(),
            "server_metadata_url": own.console_oidc_metadata_url,
        }
    }
