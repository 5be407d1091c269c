"""Settings for trying the site on your own machine. They are not fit for a server."""

import os

from psycopg.conninfo import conninfo_to_dict

DEBUG = True
SECRET_KEY = "only-for-the-example"
ROOT_URLCONF = "config.urls"
INSTALLED_APPS = ["seats"]
MIDDLEWARE = ["django.contrib.sessions.middleware.SessionMiddleware", "django.middleware.csrf.CsrfViewMiddleware"]
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"

# Tellwell lives in the same database, so a booking and its notifications are committed together.
_database = conninfo_to_dict(os.environ["DATABASE_URL"])
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _database.pop("dbname"),
        "OPTIONS": _database,
        "ATOMIC_REQUESTS": True,
    }
}
