"""Alembic runs this file, inside the transaction that core.store.migrate opened.

A migration that adds a table must drop any of that name first: on PostgreSQL, restoring a backup
with an earlier release leaves it behind.
"""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
