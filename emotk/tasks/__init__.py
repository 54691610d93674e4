"""What works with any recogniser or its scores: decoding, timelines, ensembles and cross-validation."""
