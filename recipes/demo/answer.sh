#!/bin/sh
# answer.sh RECORDING MODEL: the model's answer for the whole recording, and a page of who feels what, when.
set -eu
mkdir -p exp/demo
emo-decode --channel mix -- "$2" "$1"
emo-decode --channel mix --timeline --speakers auto --html exp/demo/timeline.html -- "$2" "$1" | emo-summary - --text
echo "Open exp/demo/timeline.html to see and hear it over time."
