"""The doctor's checks of one bot: the way to Telegram, the token and the webhook."""

import asyncio
import ssl
from collections.abc import Iterator

from aiogram.methods import GetMe, GetWebhookInfo

from bot.outgoing.answers import ApiReply
from bot.outgoing.network import Obstacle, add_private_authorities
from bot.outgoing.transport import Transport
from cli.doctor.finding import Finding
from config import PREFIX, Proxy, Settings, SettingsError, redacted
from domain.health.sending import token_refused
from domain.senders.routes import DEFAULT_BOT
from domain.states import Reason
from domain.updates.forwarding import conflict_fix, left_out

_URL = PREFIX + "TELEGRAM_URL"


def examine_telegram(
    settings: Settings, token: str, bot: str = DEFAULT_BOT, *, is_polled: bool = True
) -> Iterator[Finding]:
    try:
        proxy = settings.proxy()
    except SettingsError as error:
        yield Finding("proxy", "failed", str(error), f"Correct it, or set {PREFIX}TELEGRAM_PROXY.")
        return
    me, webhook = asyncio.run(_ask(settings, token))
    failure = None if isinstance(me.value, dict) else _failure(me, redacted(settings.telegram_url), proxy, bot)
    if proxy is not None and not (failure and failure.check == "proxy"):
        yield Finding("proxy", "ok", f"Using {proxy}, from {proxy.variable}.")
    if complaint := add_private_authorities(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)):
        yield Finding("certificate", "warning", complaint, "Name a PEM file of authorities there, or unset it.")
    if failure is not None:
        yield failure
    else:
        yield Finding("token", "ok", f"Telegram accepts it, for @{me.value.get('username')}.")
        yield _webhook(webhook, bot, is_polled=is_polled)


async def _ask(settings: Settings, token: str) -> tuple[ApiReply, ApiReply]:
    """Not getUpdates, which would itself be the conflict that this looks for."""
    transport = Transport(settings, token)
    try:
        return await asyncio.gather(transport.call(GetMe()), transport.call(GetWebhookInfo()))
    finally:
        await transport.close()


def _failure(me: ApiReply, url: str, proxy: Proxy | None, bot: str) -> Finding:
    detail = me.result.detail or me.result.reason
    match me.obstacle:
        case Obstacle.PROXY | Obstacle.BEYOND_PROXY if proxy is not None:
            fix = f"Check the scheme, address, user name and password in {proxy.variable}."
            if me.obstacle is Obstacle.BEYOND_PROXY:
                fix = f"Check {proxy.variable} and {_URL}, and that the proxy allows a tunnel to {url}."
            return Finding("proxy", "failed", f"Using {proxy}, from {proxy.variable}: {detail}.", fix)
        case Obstacle.CERTIFICATE:
            fix = f"Check the name in {_URL}. For a private authority, name its certificate in SSL_CERT_FILE."
            return Finding("certificate", "failed", f"On the way to {url}, {str(detail).rstrip('.')}.", fix)
        case Obstacle.HANDSHAKE if proxy is not None and proxy.scheme == "https":
            fix = f"Most proxies take http://, even for HTTPS. Check the scheme in {proxy.variable}, then in {_URL}."
            return Finding("proxy", "failed", f"Using {proxy}, from {proxy.variable}: {detail}.", fix)
        case Obstacle.URL | Obstacle.HANDSHAKE:
            fix = f"Check the scheme, port and path of {_URL}. It is what comes before /bot<token>/ in a request."
            return Finding("url", "failed", f"No Bot API answers at {url}: {detail}.", fix)
        case Obstacle.NETWORK | Obstacle.PROXY:
            fix = f"Check the network and {_URL}. If the way out is a proxy, set {PREFIX}TELEGRAM_PROXY."
            return Finding("network", "failed", f"{url} cannot be reached: {detail}.", fix)
    if me.result.reason is Reason.TOKEN_REFUSED:
        return Finding("token", "failed", "Telegram refuses it.", token_refused(bot).fix)
    if me.result.reason is Reason.ACCOUNT_REFUSED:
        return Finding("account", "failed", f"Telegram refuses the bot's account: {detail}.", "Ask @BotSupport.")
    fix = f"Try again. If it lasts, check the network and {_URL}."
    return Finding("network", "failed", f"Telegram could not be asked: {me.result.error}", fix)


def _webhook(webhook: ApiReply, bot: str, *, is_polled: bool) -> Finding:
    if not isinstance(webhook.value, dict):
        return Finding("webhook", "warning", f"Telegram could not be asked: {webhook.result.error}", "Try again.")
    if not is_polled:
        if missing := left_out(webhook.value.get("allowed_updates") or ()):
            message = f"The application's allowed_updates leaves out {', '.join(missing)}, so Tellwell misses those."
            return Finding("webhook", "warning", message, "Add them where it calls setWebhook or getUpdates.")
        way = "The application has one" if webhook.value.get("url") else "None is set, so the application polls"
        return Finding("webhook", "ok", f"{way}, and is to forward the updates.")
    if webhook.value.get("url"):
        message = "One is set for this bot, so the bot process cannot poll."
        return Finding("webhook", "failed", message, conflict_fix(bot))
    return Finding("webhook", "ok", "None is set.")
