"""The URL by which clients reach the server."""

import os
from urllib.parse import quote, urlencode

from db.embedded.layout import PORT, Layout

DATABASE = SUPERUSER = "tellwell"

# A client fills in what a URL leaves out from these variables, which were set for some other server.
OVERRIDES = {
    "PGHOSTADDR": ("hostaddr", ""),
    "PGOPTIONS": ("options", ""),
    "PGCLIENTENCODING": ("client_encoding", "UTF8"),
    "PGSSLMODE": ("sslmode", "disable"),
    "PGSSLNEGOTIATION": ("sslnegotiation", "postgres"),
    "PGSSLROOTCERT": ("sslrootcert", ""),
    "PGGSSENCMODE": ("gssencmode", "disable"),
    "PGCHANNELBINDING": ("channel_binding", "disable"),
    "PGREQUIREAUTH": ("require_auth", ""),
    "PGREQUIREPEER": ("requirepeer", ""),
    "PGTARGETSESSIONATTRS": ("target_session_attrs", "any"),
    # A service's entry can hold an address, which would win over the socket.
    "PGSERVICE": ("hostaddr", ""),
}


def url_of(layout: Layout) -> str:
    parameters = {"host": str(layout.socket_folder), "port": str(PORT)}
    parameters.update(override for variable, override in OVERRIDES.items() if variable in os.environ)
    return f"postgresql://{SUPERUSER}@/{DATABASE}?{urlencode(parameters, safe='/', quote_via=quote)}"
