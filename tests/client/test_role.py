"""What the grant in docs/sql.md allows."""

import psycopg
import pytest

from tests.client.support import ROLE

PUBLIC_FUNCTIONS = {
    *("forward_update", "export_recipient", "erase_recipient", "list_notifications"),
    *("publish", "publish_many", "withdraw", "put_recipient", "get_recipient", "put_action"),
    *("put_file", "get_event", "pause_event", "resume_event", "get_action"),
    *("make_link", "get_inbox", "get_notification", "post_feed", "get_feed", "get_changes"),
    *("get_settings", "list_recipients", "view_inbox", "count_unread", "mark_read"),
    *("list_messages", "get_message_file"),
    *("put_audience", "get_audience", "delete_audience", "list_audiences", "change_members", "list_members"),
    *("put_schedule", "get_schedule", "delete_schedule", "list_schedules"),
}


def callable_by(conn, role):
    query = """SELECT proname, prosecdef, proconfig FROM pg_proc
                WHERE pronamespace = 'tellwell'::regnamespace AND has_function_privilege(%s, oid, 'EXECUTE')"""
    return conn.execute(query, [role]).fetchall()


def test_public_can_call_nothing(conn):
    assert callable_by(conn, "public") == []


@pytest.mark.usefixtures("app_url")
def test_the_role_can_call_only_the_public_functions_and_each_fixes_its_search_path(conn):
    functions = callable_by(conn, ROLE)

    assert {each["proname"] for each in functions} == PUBLIC_FUNCTIONS
    assert all(each["prosecdef"] and "search_path=pg_catalog, pg_temp" in each["proconfig"] for each in functions)


def test_the_role_is_denied_every_table_and_an_internal_function(conn, app_url):
    tables = conn.execute("SELECT table_name FROM information_schema.tables WHERE table_schema = 'tellwell'")
    queries = [f"SELECT * FROM tellwell.{row['table_name']}" for row in tables]
    assert "SELECT * FROM tellwell.secrets" in queries

    with psycopg.connect(app_url, autocommit=True) as app:
        for query in (*queries, "SELECT tellwell.change_recipient('ada', '{}', 'someone')"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                app.execute(query)
