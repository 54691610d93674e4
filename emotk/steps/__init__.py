"""The Python API: each command's work, on objects in memory."""
