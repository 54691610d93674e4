"""File formats: from bytes to tables, samples and frames, and back."""
