"""Migrations, queries, the Dramatiq broker and the embedded PostgreSQL."""
