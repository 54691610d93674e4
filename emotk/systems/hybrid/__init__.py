"""Le and Mower Provost's DBN-HMM: a network in place of an HMM's Gaussians."""
