#!/bin/sh
# Runs its arguments, but only if a Redis is named. Given none, streamnb would start a private
# server, look healthy, and answer nobody.
if [ -z "${STREAMNB_REDIS:-}" ]; then
    echo "Set STREAMNB_REDIS to the URL of your Redis." >&2
    exit 2
fi
exec "$@"
