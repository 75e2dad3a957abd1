#!/bin/sh
# Creates or upgrades Temporal's schemas. It runs at every start.
set -eu
export SQL_PASSWORD="$POSTGRES_PWD"

migrate() {
  tool="temporal-sql-tool --plugin $DB --ep $POSTGRES_SEEDS -p $DB_PORT -u $POSTGRES_USER --db $1"
  $tool setup-schema -v 0.0
  $tool update-schema -d "/etc/temporal/schema/postgresql/v12/$2/versioned"
}

migrate temporal temporal
migrate temporal_visibility visibility
