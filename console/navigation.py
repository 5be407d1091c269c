"""The pages, and the sidebar that leads to them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from console import frame, ui
from console.auth.access import Visit
from console.views import (
    alerts,
    audiences,
    audit,
    bots,
    broadcasts,
    compose,
    credentials,
    failed,
    keys,
    notification,
    overview,
    recipients,
    replies,
    schedules,
    search,
    senders,
    templates,
    uncertain,
    waiting,
    webhook,
)


@dataclass(frozen=True, slots=True)
class View:
    path: str
    icon: str
    show: Callable[[Visit], None]
    refresh_seconds: int | None = None


# By job, in the sidebar's order. The first group has no heading, and its page is the default.
GROUPS = {
    "": [View("overview", "monitor_heart", overview.show, 10)],
    "Help someone": [
        View("search", "search", search.show),
        View("notification", "timeline", notification.show, 3),
        View("recipients", "group", recipients.show, 5),
        View("replies", "forum", replies.show, 5),
    ],
    "Sort out trouble": [
        View("uncertain", "help", uncertain.show),
        View("failed", "error", failed.show),
        View("waiting", "hourglass_top", waiting.show),
        View("alerts", "notifications_active", alerts.show, 5),
    ],
    "Announce": [
        View("compose", "edit_square", compose.show),
        View("broadcasts", "campaign", broadcasts.show, 5),
        View("audiences", "groups", audiences.show),
        View("schedules", "event_repeat", schedules.show),
        View("templates", "translate", templates.show),
    ],
    "Run the service": [
        View("senders", "outbox", senders.show, 10),
        View("credentials", "verified_user", credentials.show, 3),
        View("webhook", "webhook", webhook.show, 3),
        View("bots", "smart_toy", bots.show, 5),
        View("keys", "vpn_key", keys.show),
        View("audit", "history", audit.show),
    ],
}
VIEWS = [view for group in GROUPS.values() for view in group]


def run() -> None:
    # Given a width, the sidebar starts open on a wide screen and closed on a phone.
    st.set_page_config(page_icon=_asset("icon.svg"), layout="wide", initial_sidebar_state=220)
    st.logo(_asset("logo.svg"), icon_image=_asset("icon.svg"), size="large")
    st.html(f"<style>{_asset('style.css')}</style>")
    pages = {heading: [*map(_page, views)] for heading, views in GROUPS.items()}
    page = st.navigation(pages, expanded=True)
    st.set_page_config(page_title=f"{page.title} · Tellwell")
    st.sidebar.html(f"<script>{_asset('links.js')}</script>", unsafe_allow_javascript=True)
    page.run()


def _page(view: View) -> StreamlitPage:
    return st.Page(
        partial(_show, view),
        title=view.path.capitalize(),
        icon=f":material/{view.icon}:",
        url_path=view.path,
        default=view is VIEWS[0],
    )


def _show(view: View) -> None:
    ui.note_place(view.path)
    frame.guarded(view.path, view.show, refresh_seconds=view.refresh_seconds)


def _asset(name: str) -> str:
    return (files("console") / "assets" / name).read_text(encoding="utf-8")
