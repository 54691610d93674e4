"""The recogniser of emo-train: each utterance becomes one vector, under a ridge head."""
