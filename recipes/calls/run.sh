#!/bin/sh
# Arguments go to make: settings such as MIXTURES=32, and options such as -j2.
exec make -f "$(dirname "$0")/Makefile" "$@"
