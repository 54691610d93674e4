"""The layouts of known corpora. Their quirks end here."""
