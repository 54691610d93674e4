"""Renaming and dropping labels, as `--map surprised=surprise,boredom=` asks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from emotk.errors import DataError, UsageError, some
from emotk.spelling import plain_number

# "old=new,other=", several such texts, or {"old": "new", "other": None}.
MapRequest = Mapping[str, str | None] | str | Sequence[str] | None


@dataclass(frozen=True)
class LabelMap:
    """Each label is looked up once, so two labels can change places. 1, 01 and 1.0 are one label."""

    new_names: Mapping[str, str] = field(default_factory=dict)  # by old name; blank for one that is dropped

    @classmethod
    def of(cls, request: MapRequest) -> "LabelMap":
        new_names: dict[str, str] = {}
        for old, new in _pairs(request):
            if not old:
                raise UsageError(f"The map has no old name before ={new}.")
            if new_names.setdefault(plain_number(old), new) != new:
                raise UsageError(f"The map gives {old} two different names.")
        return cls(new_names)

    def __bool__(self) -> bool:
        return bool(self.new_names)

    def renamed(self, label: str) -> str:
        """Blank if the label is dropped."""
        return self.new_names.get(plain_number(label), label)

    def drops(self, label: str) -> bool:
        return label != "" and self.renamed(label) == ""

    def check_matches(self, labels: Collection[str], where: str) -> None:
        """Refuses an old name that is none of these labels, since it is probably misspelt."""
        present = {plain_number(label) for label in labels}
        for old in self.new_names:
            if old not in present:
                raise DataError(f"The map names {old!r}, which is no label of {where}. {hint(old, labels)}")


def hint(name: str, labels: Collection[str]) -> str:
    """For a name that is none of the labels: the one that may be meant, and a list of them."""
    known = sorted(set(labels) - {""})
    if not known:
        return "There are no labels."
    by_lower_case = {label.lower(): label for label in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    listing = f"The labels are: {some(known)}."
    return f"Is it {by_lower_case[close[0]]!r}? {listing}" if close else listing


def _pairs(request: MapRequest) -> list[tuple[str, str]]:
    if request is None:
        return []
    if isinstance(request, Mapping):
        return [(str(old), "" if new is None else str(new)) for old, new in request.items()]
    texts = [request] if isinstance(request, str) or not isinstance(request, Iterable) else request
    pairs = []
    for text in texts:
        for item in str(text).split(","):
            if item.count("=") != 1:
                raise UsageError(f"Write a map as OLD=NEW, or as OLD= to drop a label; not {item!r}.")
            old, new = item.split("=")
            pairs.append((old.strip(), new.strip()))
    return pairs
