"""Defaults that the commands and the Python API share. It imports nothing, so that --help stays quick."""

SEED = 0
KIND = "MFCC_E_D_A"
RATE = 16000
MIN_RATE, MAX_RATE = 1000, 384000
TELEPHONE_RATE = 8000
BY = "emotion"
GROUP = "speaker"
STATES = 3
TOPOLOGIES = ("left-to-right", "ergodic")
BACKGROUNDS = ("optional", "required", "none")
VARIANCE_FLOOR = 0.01
WEIGHT_FLOOR = 1e-5
PASSES = 5
MIXTURES = 16
CROSS_VALIDATED = ("pooled", "gmm-hmm", "hybrid", "speakers")
CORPORA = ("aibo", "cremad", "emodb", "epd", "ravdess", "pattern")
MAX_STATES = 1000
MAX_HOURS = 48
MAX_GAP_HOURS = 1
MAX_CHANNELS = 64
MAX_TEXT_BYTES = 1 << 29
FORMATS = ("htk", "kaldi", "textgrid", "h5", "csv")
WINDOW = 3.0
HOP = 1.0
MAX_PAGE_RECORDINGS = 200
COPIES, COPIES_OF_LARGE_CORPUS = 4, 2  # of each recording, for the pooled system
SMALL_CORPUS = 2500  # recordings, at most
MAX_COPIES = 100
MAX_CLASSES = 1000
MAX_MIXTURES = 8192

DEVICES = ("auto", "cpu", "cuda")
CONTEXT = 37
LAYERS = (256, 256)
BATCH = 128
MOMENTUM = 0.9
WEIGHT_COST = 0.0002
EPOCH_FRAMES = 500_000
MEMORY = 1000
GAUSSIAN_EPOCHS = 3
GAUSSIAN_RATE = 0.002
BERNOULLI_EPOCHS = 2
BERNOULLI_RATE = 0.02
INITIAL_DEVIATION = 0.01
TUNING_RATE = 0.01
FINAL_RATE = 0.0001
MAX_EPOCHS = 30
MAX_LAYERS = 1000
MAX_UNITS = 65536
MAX_BATCH = 8192
MAX_WEIGHTS = 500_000_000
METHODS = ("mean", "paper", "stack")
LAYOUTS = ("flat", "aibo")
AVERAGE = 16

SYSTEMS = ("default", "paper")
STAGES = ("gender,emotion,speaker", "emotion+speaker", "gender,speaker", "emotion,speaker", "speaker")
SPEAKER_KIND = "FBANK:filters=96,window=40,shift=20,preparation=1"
SPEAKER_MIXTURES = 64
SPEAKER_COPIES = 4
CASCADE_PASSES = 4
PAPER_KIND = "MFCC_D:window=16,shift=7,cepstra=8"
PAPER_STATES = 9
PAPER_MIXTURES = 4
PROSODIC_STATES = 3
ALPHA = 0.5
