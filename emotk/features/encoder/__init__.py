"""Frames from the layers of a pretrained speech encoder: Whisper, wav2vec2, HuBERT or WavLM."""
