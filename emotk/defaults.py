"""Defaults that the commands and the Python API share. It imports nothing, so that --help stays quick."""

SEED = 0
KIND = "MFCC_E_D_A"
RATE = 16000
BY = "emotion"
GROUP = "speaker"
STATES = 3
TOPOLOGIES = ("left-to-right", "ergodic")
BACKGROUNDS = ("optional", "required", "none")
VARIANCE_FLOOR = 0.01
WEIGHT_FLOOR = 1e-5
PASSES = 5
CORPORA = ("aibo", "cremad", "emodb", "epd", "ravdess", "pattern")
MAX_STATES = 1000
MAX_MIXTURES = 8192
