"""The pieces that the bodies' JSON Schemas are made of."""

import json
from collections.abc import Iterable
from typing import Any

Schema = dict[str, Any]


def ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def about(schema: Schema, description: str) -> Schema:
    return schema | {"description": description}


def by_default(schema: Schema, value: object) -> Schema:
    """In words, since generators of types take a field with the keyword `default` for a required one."""
    return about(schema, f"{schema.get('description', '')} `{json.dumps(value)}`, if left out.".strip())


def or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": [str(value) for value in values]}


def list_of(entry: Schema, **limits: int) -> Schema:
    return {"type": "array", "items": entry, **limits}


def request(required: dict[str, Schema], optional: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }


def answer(**fields: Schema) -> Schema:
    """Left open, so that a generated client survives a field that is added later."""
    return {"type": "object", "properties": fields, "required": list(fields)}


def sometimes(schema: Schema, **fields: Schema) -> Schema:
    """Adds fields that an answer may lack."""
    return schema | {"properties": schema["properties"] | fields}


def page(entry: str) -> Schema:
    return answer(items=list_of(ref(entry)), next=about(or_null(TEXT), "The next page's `cursor`; null on the last."))


TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}
# Without `additionalProperties`, generators of types make it an object that can hold nothing.
OBJECT: Schema = {"type": "object", "additionalProperties": True}
COUNT: Schema = {"type": "integer", "minimum": 0}
ID: Schema = {"type": "integer", "format": "int64"}
NAME: Schema = {"type": "string", "minLength": 1, "maxLength": 200}
LABEL: Schema = {"type": "string", "minLength": 1, "maxLength": 64}
URL: Schema = {"type": "string", "minLength": 1, "maxLength": 2000}
INSTANT: Schema = {"type": "string", "format": "date-time"}
TIME_OF_DAY: Schema = {"type": "string", "pattern": "^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)(:00)?$"}
REASON = about(TEXT, "A code for why it is in this state. New codes may be added.")
RECIPIENTS = about(
    list_of(NAME, minItems=1, maxItems=100_000),
    "Recipients' ids. `chat:<id>`, `chat:<id>:<topic>` and `chat:@name` need no set-up. An unknown id is unlinked.",
)
PEOPLE = RECIPIENTS | {"minItems": 0}
DURATION = about(TEXT, "Such as `90s`, `10m`, `2h` or `7d`, up to 366 days.")
BOT = about(NAME, "A bot's name, as `GET /bots` lists it. If left out, the key's own, or `default`.")
