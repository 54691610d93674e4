"""Audio files. soundfile reads what it can of WAV, FLAC and their like, and FFmpeg decodes everything else."""

from emotk.formats.sound.reading import is_audio, lacks_audio, open_sound
from emotk.formats.sound.samples import Sound, Unreadable

__all__ = ["Sound", "Unreadable", "is_audio", "lacks_audio", "open_sound"]
