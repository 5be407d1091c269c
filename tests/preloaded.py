"""What the process holds that commands are forked from: libraries only, so that Tellwell itself always starts anew."""

import gc
from importlib import import_module

# Left out, because they read the environment as they load: streamlit, and the part of typer that prints help.
LIBRARIES = """
    aiogram aiogram.client.session.aiohttp aiohttp_socks aiosmtplib apprise babel.dates dramatiq fastapi
    jinja2.sandbox markdown_it prometheus_client psycopg psycopg_pool pydantic_settings regex rich.progress
    typer uvicorn
"""

gc.disable()
for library in LIBRARIES.split():
    import_module(library)
# Otherwise each child's first collection would copy every page.
gc.freeze()
gc.enable()
