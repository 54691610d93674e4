"""State graphs, and inference on them given log-likelihoods from any source."""
