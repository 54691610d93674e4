"""The recogniser that emo-train makes, and its cross-validation."""
