#!/bin/sh
# Creates the namespace once. The worker adds its own search attributes.
set -eu

for _ in $(seq 60); do
  temporal operator namespace describe --namespace default >/dev/null 2>&1 && exit 0
  temporal operator namespace create --namespace default --retention 720h || true
  sleep 2
done
echo "Temporal did not create the namespace." >&2
exit 1
