"""A colour and a shape for each label.

The palette's colours stay apart under simulated protanopia, deuteranopia and tritanopia. The shapes tell labels
apart without colour.
"""

import colorsys
import re
from collections.abc import Sequence
from typing import NamedTuple

from emotk.spelling import folded

# Each colour, and the labels that it suits: whole words, or their beginnings where they end in *.
# Labels that are in none of the lists take what is left, in this order.
_PALETTE = {
    "#195ac0": "sad* sorrow* grief depress* despair* unhappy disappoint* trauer traurig trist*",
    "#f28c3d": "frustrat* fru annoy* irritat* touchy stress* emphatic excit* exc",
    "#39a072": "disgust* dis ekel asco degout",
    "#c2619b": "contempt* con disdain* scorn* sarcas* shame* reprimand* love* tender* motherese",
    "#5bd0ff": "surpris* sur astonish* amaz* interest* curious sorpres* uberrasch*",
    "#f5c211": "happy happiness hap joy* elat* cheer* amus* delight* pleas* positive pos freude gioia alegr* joie",
    "#471a6e": "fear* fea afraid scared anxi* panic* worr* nervous* angst paura miedo peur",
    "#cf3516": "anger angry ang rage furious mad negative neg wut arger rabbia ira enojo colere",
    "#6b442e": "bor bored* boring tired* sleep* fatigue* langeweile",
    "#a7dfae": "calm* relax* content* relie* satisf* seren*",
    "#1d3b4a": "other* rest",
    "#c2c6ca": "neutr* neu normal idle idl none",
}
PALETTE = tuple(_PALETTE)
_GOLDEN_TURN = 0.381966  # of the circle of hues: steps of this size never come back to the same place
_LIGHTNESSES = 0.35, 0.55, 0.72
_SATURATION = 0.6


class Style(NamedTuple):
    colour: str
    shape: int  # the page has as many shapes as the palette has colours, and then begins again


def styles_of(labels: Sequence[str]) -> dict[str, Style]:
    """No two labels share a colour. Of two names for one emotion, the first gets that emotion's."""
    places: dict[str, int] = {}
    for label in labels:
        if (place := _usual_place(label)) is not None and place not in places.values():
            places[label] = place
    others = [label for label in labels if label not in places]
    free = sorted(set(range(len(labels) + len(PALETTE))) - set(places.values()))
    places |= zip(others, free, strict=False)
    return {label: Style(_colour(places[label]), places[label]) for label in labels}


def _usual_place(label: str) -> int | None:
    """By the label's words, as in hot_anger or female/sad. A label such as not_angry suits no colour."""
    words = re.findall("[a-z]+", folded(label).encode("ascii", "ignore").decode())
    if {"not", "non", "no"}.intersection(words):
        return None
    for place, names in enumerate(_PALETTE.values()):
        pattern = "|".join(names.replace("*", ".*").split())
        if any(re.fullmatch(pattern, word) for word in words):
            return place
    return None


def _colour(place: int) -> str:
    if place < len(PALETTE):
        return PALETTE[place]
    channels = colorsys.hls_to_rgb(
        place * _GOLDEN_TURN % 1, _LIGHTNESSES[place % len(_LIGHTNESSES)], _SATURATION
    )
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
