#!/bin/sh
# Arguments go to make: settings such as STEPS=2000, and options such as -j2.
exec make -f "$(dirname "$0")/Makefile" "$@"
