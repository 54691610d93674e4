"""Telling speech from pauses, music and other sounds."""
