#!/bin/sh
# Prints each view of a recording, with no source text, to compare between machines.
#
#     views.sh STALLMAP FILE
set -eu
hottest=$("$1" report "$2" --json | sed -n '/"functions"/,$s/.*"name": "\(.*\)".*/\1/p' | head -n 1)
for view in report "report --by line" heap memory branches; do
    # shellcheck disable=SC2086 # a view may have options
    "$1" $view "$2" --width 100
done
"$1" annotate "$2" -f "$hottest" --json | grep -E '"(address|instruction|time|executions)"'
"$1" pipeline "$2" -f "$hottest" --width 100 2>&1 || true
