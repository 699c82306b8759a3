#!/usr/bin/env bash
# Requests each PATH in turn from the server on $PORT.
set -eu
for path in "$@"; do
    exec 3<>"/dev/tcp/127.0.0.1/$PORT"
    printf 'GET %s HTTP/1.0\r\n\r\n' "$path" >&3
    read -r _ status _ <&3
    [[ $status == 200 ]]
done
