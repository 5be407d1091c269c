import os

import pytest
import trustme


@pytest.fixture(autouse=True)
def _plain_network(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name == "SSL_CERT_FILE":
            monkeypatch.delenv(name)


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def _trusted(_plain_network, authority, monkeypatch, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
