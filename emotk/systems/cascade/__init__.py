"""Speaker identification in emotional speech, by way of gender and emotion."""
