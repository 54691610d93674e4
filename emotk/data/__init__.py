"""From whatever the user passes to usable utterances: read, prepare, augment, extract, screen."""
