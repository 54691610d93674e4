"""Speaker identification in emotional speech."""
