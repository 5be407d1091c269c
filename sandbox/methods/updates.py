"""The methods by which a bot gets its updates."""

from sandbox.errors import Conflict
from sandbox.methods.call import Call
from sandbox.records import Json
from sandbox.state.webhook import checked_webhook

MAX_BATCH = 100


def get_updates(call: Call) -> list[Json]:
    """What is pending now. The HTTP layer does the waiting of a long poll."""
    if call.bot.webhook:
        raise Conflict(
            "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
        )
    call.bot.updates.allow(call.params.get("allowed_updates"))
    call.bot.updates.confirm(call.integer("offset"))
    limit = min(max(call.integer("limit"), 1), MAX_BATCH) if "limit" in call.params else MAX_BATCH
    return call.bot.updates.hand_out(limit, call.now)


def set_webhook(call: Call) -> bool:
    url = call.string("url")
    webhook = checked_webhook(url, call.string("secret_token"), call.integer("max_connections")) if url else None
    delete_webhook(call)
    if webhook:
        call.bot.webhook = webhook
        call.bot.updates.end_poll(Conflict("terminated by setWebhook request"))
    return True


def delete_webhook(call: Call) -> bool:
    """It also acts on a bot that has none."""
    call.bot.webhook = None
    call.bot.updates.allow(call.params.get("allowed_updates"))
    if call.params.get("drop_pending_updates"):
        call.bot.updates.clear()
    return True


def get_webhook_info(call: Call) -> Json:
    info = {"url": "", "has_custom_certificate": False, "pending_update_count": len(call.bot.updates.pending(call.now))}
    if webhook := call.bot.webhook:
        info |= {"url": webhook.url, "max_connections": webhook.max_connections, **webhook.last_error}
    return {**info, "allowed_updates": call.bot.updates.allowed} if call.bot.updates.allowed else info
