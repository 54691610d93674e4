"""Score tables, and what is computed from them."""
