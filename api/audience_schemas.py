"""The bodies about audiences and their members."""

from api.shapes import BOT, COUNT, FLAG, INSTANT, LABEL, PEOPLE, TEXT, Schema, about, answer, or_null, page, request

SCHEMAS: dict[str, Schema] = {
    "AudienceChange": request(
        {},
        {
            "label": about(LABEL, "What people see it called. Its name, at first."),
            "public": about(FLAG, "Anyone may join it. False at first."),
            "bot": about(BOT, "The bot through which people join."),
        },
    ),
    "Audience": answer(
        name=TEXT,
        label=TEXT,
        public=FLAG,
        bot=TEXT,
        size=COUNT,
        url=about(or_null(TEXT), "The t.me link that joins it. Null unless it is public and its bot is known."),
    ),
    "AudiencePage": page("Audience"),
    "Members": about(
        request({}, {"add": PEOPLE, "remove": PEOPLE, "set": about(PEOPLE, "All others are removed.")}),
        "It has `add`, `remove` or both, or else `set`.",
    ),
    "ChangedMembers": answer(
        name=TEXT,
        size=COUNT,
        added=COUNT,
        removed=COUNT,
        left=about(COUNT, "How many of those given have left by themselves, and stay out."),
    ),
    "Member": answer(id=TEXT, joined_at=INSTANT),
    "MemberPage": page("Member"),
}
