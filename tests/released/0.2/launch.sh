#!/bin/sh
# Written by `ringdeck plugin install`.
case $0 in */*) cd "${0%/*}" || exit ;; esac
set -- /opt/bin/ringdeck plugin run --settings "$PWD/launch.json" "$@"
# OpenDeck's Flatpak starts this in its sandbox, from which no session can be seen.
[ -n "$FLATPAK_ID" ] && exec flatpak-spawn --host --watch-bus "$@"
exec "$@"
