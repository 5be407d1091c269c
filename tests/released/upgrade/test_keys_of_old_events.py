"""What a release stored, seen through keys."""

from db.core.connection import column


def test_an_old_event_is_no_keys_own_and_any_key_that_may_read_sees_it(api, conn):
    def headers(scope):
        secret = api.post("/keys", json={"name": scope, "scopes": [scope]}).json()["secret"]
        return {"Authorization": f"Bearer {secret}"}

    everything = api.get("/notifications?limit=1000").json()["items"]
    path, reader = f"/notifications/{everything[0]['id']}", headers("read")

    assert column(conn, "SELECT DISTINCT key_name FROM tellwell.events") == [None]
    assert api.get("/notifications?limit=1000", headers=reader).json()["items"] == everything
    assert [api.get(path, headers=each).status_code for each in (reader, headers("send"))] == [200, 403]
