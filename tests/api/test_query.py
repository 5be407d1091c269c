import re

import pytest
from fastapi.routing import iter_route_contexts


def routes(api):
    for route in iter_route_contexts(api.app.routes):
        for method in route.methods:
            yield method, re.sub(r"\{.*?}", "1", route.path)


def is_page(path):
    return path.startswith(("/inbox/", "/answer/", "/unsubscribe/"))


def test_every_route_names_an_unknown_parameter(api):
    asked = [(method, path) for method, path in routes(api) if not is_page(path)]
    assert {("GET", "/health"), ("GET", "/openapi.json"), ("GET", "/metrics"), ("POST", "/events")} < set(asked)

    for method, path in asked:
        answer = api.request(method, path, params={"recipeint": "bob"})
        assert (answer.status_code, answer.json()["error"]["field"]) == (422, "recipeint"), (method, path)
        assert "bob" not in answer.text


def test_every_documented_parameter_is_taken(api):
    for path, operations in api.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            names = {each["name"]: "1" for each in operation.get("parameters", []) if each["in"] == "query"}
            names.pop("wait", None)
            answer = api.request(method, re.sub(r"\{.*?}", "1", path), params=names)
            assert "not a known query parameter" not in answer.text, (method, path)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("/ready?purpose=publishing", "purpose: is not a known query parameter; the parameters are for"),
        ("/health?_", "_: is not a known query parameter; there are none"),
        ("/notifications?state=failed&state=sent", "state: is given more than once"),
        (f"/health?{'x' * 5000}%00%ff=1", f"{'x' * 60}: is not a known query parameter; there are none"),
    ],
    ids=["alias", "no value", "twice", "long"],
)
def test_the_refusal_says_what_would_be_read(api, query, message):
    assert api.get(query).json()["error"]["message"] == message


def test_a_refused_request_changes_nothing_and_a_stranger_learns_nothing(api):
    api.put("/recipients/ada", json={})

    assert api.delete("/recipients/ada?dry_run=true").status_code == 422
    assert api.get("/recipients/ada").status_code == 200
    assert api.get("/recipients?x=1", headers={"Authorization": ""}).status_code == 401


def test_pages_that_people_open_ignore_tracking_parameters(api):
    pages = [(method, path) for method, path in routes(api) if is_page(path)]
    assert len(pages) >= 3

    for method, path in pages:
        plain, tracked = (api.request(method, path + query) for query in ("", "?utm_source=mail&fbclid=1&fbclid=2"))
        assert (tracked.status_code, tracked.text) == (plain.status_code, plain.text)
        assert tracked.headers["content-type"].startswith("text/html")
