"""The bodies of the inbox that a site shows."""

from api.shapes import (
    COUNT,
    FLAG,
    ID,
    INSTANT,
    REASON,
    TEXT,
    Schema,
    about,
    answer,
    list_of,
    one_of,
    or_null,
    page,
    ref,
    request,
)
from domain.states import State

ATTACHMENTS = list_of(answer(type=TEXT, name=or_null(TEXT), size=or_null(COUNT), url=or_null(TEXT)))
_UNREAD = about(COUNT, "In the whole inbox.")

SCHEMAS: dict[str, Schema] = {
    "InboxEntry": answer(
        id=about(ID, "The notification's id."),
        event_key=TEXT,
        kind=TEXT,
        at=about(INSTANT, "When it appeared."),
        read=FLAG,
        text=about(TEXT, "Plain text, in the person's language."),
        html=about(TEXT, "The same with its formatting, safe to put into a page."),
        rendered=about(FLAG, "False while the event's own title and text stand in for the template's."),
        attachments=ATTACHMENTS,
        state=about(or_null(one_of(State)), "Of its delivery. Null once that has been pruned."),
        reason=or_null(REASON),
        channel=or_null(TEXT),
        action=or_null(
            answer(
                id=or_null(TEXT),
                url=about(or_null(TEXT), "Null unless it is safe to link to."),
                label=or_null(TEXT),
                deadline=or_null(INSTANT),
                choices=list_of(ref("Choice")),
                answer=about(or_null(TEXT), "The id of the choice that this recipient made."),
                status=one_of(["available", "answered", "taken", "closed", "expired"]),
                available=FLAG,
                notice=about(or_null(TEXT), "The line to show in place of the button."),
            )
        ),
    ),
    "InboxView": answer(**page("InboxEntry")["properties"], unread=_UNREAD),
    "Unread": answer(unread=_UNREAD),
    "Marking": request(
        {},
        {
            "ids": about(list_of(ID, maxItems=1000), "All that the inbox shows, if left out."),
            "read": about(FLAG | {"default": True}, "False marks them as unread."),
        },
    ),
    "Marked": answer(marked=COUNT, unread=_UNREAD),
}
