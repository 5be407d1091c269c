"""An application's ways of reaching Tellwell. Only the connection with autocommit leaves rows behind by itself."""

import os
from contextlib import closing

import psycopg
import psycopg2
import pytest
import sqlalchemy
from sqlalchemy.orm import Session

from tellwell_client import Tellwell


@pytest.fixture(params=["psycopg", "autocommit", "psycopg2", "sqlalchemy", "http"])
def tellwell_connection(request):
    url = os.environ["DATABASE_URL"]
    if request.param == "http":
        yield None
    elif request.param == "sqlalchemy":
        engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(url))
        with engine.connect() as conn, conn.begin() as outer:
            with Session(conn, join_transaction_mode="create_savepoint") as session:
                yield session
            outer.rollback()
        engine.dispose()
    elif request.param == "psycopg2":
        with closing(psycopg2.connect(url)) as conn:
            yield conn
    else:
        with closing(psycopg.connect(url, autocommit=request.param == "autocommit")) as conn:
            yield conn


@pytest.fixture
def client(tellwell_connection):
    with Tellwell(tellwell_connection or "http://127.0.0.1:1", api_key="unused") as client:
        yield client


@pytest.fixture
def say(client):
    def publish(text, to="ada", **fields):
        return client.publish(key=text, kind="message", recipients=[to], data={"text": text}, **fields)

    return publish
