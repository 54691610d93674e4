"""All the embedders, by the names that files give them, and which of them suit a stream."""

from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.systems.pooled.embedders import (
    Embedder,
    EncoderStatistics,
    Functionals,
    Supervector,
    VoiceFunctionals,
    VoiceSupervector,
    is_voice,
)
from emotk.systems.pooled.layers import LayerStatistics

_WIDE = 128  # dims; wider frames get fewer statistics, as an encoder's do

EMBEDDERS: dict[tuple[str, int], type[Embedder]] = {
    (kind.name, kind.version): kind
    for kind in (
        Functionals,
        VoiceFunctionals,
        EncoderStatistics,
        LayerStatistics,
        Supervector,
        VoiceSupervector,
    )
}


def embedders_for(front_end: FrontEnd, standardiser: Standardiser) -> list[Embedder]:
    """Those that suit a stream."""
    if is_voice(front_end, standardiser):
        return [VoiceFunctionals(front_end, standardiser), VoiceSupervector(front_end, standardiser)]
    if front_end.encoder or standardiser.dims > _WIDE:
        return [LayerStatistics(front_end, standardiser)]
    return [Functionals(front_end, standardiser), Supervector(front_end, standardiser)]
