"""One file per command: parse, load, call one step, save."""
