"""An HMM of Gaussian mixtures for each class, as in HTK, and Shahin's suprasegmental HMMs."""
