"""A chat's members and their rights, as getChat and getChatMember describe them."""

from sandbox.records import Json
from sandbox.state.chat import RIGHTS, Chat
from sandbox.state.message_json import message_json

ADMIN_RIGHTS = {
    "can_be_edited": False,
    "can_manage_chat": True,
    "can_change_info": True,
    "can_delete_messages": True,
    "can_invite_users": True,
    "can_restrict_members": True,
    "can_pin_messages": True,
    "can_promote_members": False,
    "can_manage_video_chats": True,
    "can_post_stories": False,
    "can_edit_stories": False,
    "can_delete_stories": False,
    "can_send_welcome_messages": False,
}
OTHER_RIGHTS = (
    "can_add_web_page_previews",
    "can_react_to_messages",
    "can_edit_tag",
    "can_change_info",
    "can_invite_users",
    "can_pin_messages",
    "can_manage_topics",
)
GIFT_TYPES = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels")


def member_json(chat: Chat, user: Json) -> Json:
    status = chat.bot_status if user["is_bot"] else chat.admins.get(user["id"], "member")
    member: Json = {"user": user, "status": status}
    if status in ("creator", "administrator"):
        member["is_anonymous"] = False
    if status in ("restricted", "kicked"):
        member["until_date"] = 0
    if status == "restricted":
        member |= {"is_member": True} | _permissions(chat.forbidden)
    if status == "administrator":
        member |= ADMIN_RIGHTS
    if status == "administrator" and chat.is_channel:
        can_post = chat.bot_can_post or not user["is_bot"]
        member |= dict.fromkeys(("can_post_messages", "can_edit_messages", "can_delete_messages"), can_post)
    return member


def full_chat_json(chat: Chat) -> Json:
    full = chat.as_json() | {
        "accent_color_id": 0,
        "max_reaction_count": 11,
        "accepted_gift_types": dict.fromkeys(GIFT_TYPES, False),
    }
    if chat.username:
        full["active_usernames"] = [chat.username]
    if chat.type in ("group", "supergroup"):
        full["permissions"] = _permissions(frozenset() if chat.bot_status == "restricted" else chat.forbidden)
    if pins := chat.pins:
        full["pinned_message"] = message_json(chat, pins[-1], is_nested=True)
    return full


def _permissions(forbidden: frozenset[str]) -> Json:
    return dict.fromkeys(OTHER_RIGHTS, False) | {right: right not in forbidden for right, _ in RIGHTS.values()}
