"""Which case of a benchmark in one version is which in another, when its parameters are the package's objects.

A release may print such an object otherwise, and may add to the list that holds it, or reorder that. So neither the
text nor the place is enough. A case's key describes the whole list, and any two keys can be compared.
"""

import functools
import hashlib
from typing import Dict, Iterable, List, Optional, Sequence

KEY_DIGITS = 16
"""64 bits tell any two names of a suite apart."""
SIGN_DIGITS = 8
"""32 bits tell the values of one list apart."""


def key_of(identity: str, places: Sequence[str] = ()) -> str:
    """`identity` is the same in every version. `places` are from `places_of`, one for each parameter that it omits."""
    return "/".join([_digest(identity, KEY_DIGITS), *places])


def places_of(values: Sequence[object], texts: Sequence[str]) -> List[str]:
    """For each value of a list: its place, and the signs by which all of them may be known again."""
    whole = [(text, _attributes(value, (str, int, float, bool))) for text, value in zip(texts, values)]
    numbered = [(one, whole[:place].count(one), whole.count(one)) for place, one in enumerate(whole)]
    labels = [(_name(value), _attributes(value, (str,))) for value in values]
    rows = numbered, texts, labels, [*map(_name, values)]
    signs = (",".join(_digest(sign, SIGN_DIGITS) for sign in row) for row in rows)
    of_the_list = ":".join(signs)
    return ["{}:{}".format(place, of_the_list) for place in range(len(values))]


def counterpart(key: str, keys: Iterable[str]) -> Optional[str]:
    """The one among another version's `keys` that is of the same case."""
    identity, *places = key.split("/")
    for other in keys:
        if other.startswith(identity) and all(map(_is_the_same, places, other.split("/")[1:])):
            return other
    return None


def _digest(value: object, digits: int) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:digits]


def _attributes(value: object, kinds: Sequence[type]) -> str:
    """Those of these kinds. They tell apart objects of a class that has no `__repr__`."""
    own = getattr(value, "__dict__", None)
    plain = [pair for pair in own.items() if type(pair[1]) in kinds] if type(own) is dict else []
    return ascii(sorted(plain, key=ascii))


def _name(value: object) -> str:
    """That of a class or function, or of an object's class. It outlasts a move to another module."""
    return str(getattr(value if callable(value) else None, "__name__", type(value).__name__))


def _is_the_same(one: str, other: str) -> bool:
    (place, ours), (other_place, theirs) = one.split(":", 1), other.split(":", 1)
    return _new_places(ours, theirs).get(int(place)) == int(other_place)


@functools.lru_cache(maxsize=None)
def _new_places(old_list: str, new_list: str) -> Dict[int, int]:
    """A value is known by the first sign that is its alone. Places count only in a list that shows no other change."""
    found: Dict[int, int] = {}
    for old_signs, new_signs in zip(old_list.split(":"), new_list.split(":")):
        old, new = old_signs.split(","), new_signs.split(",")
        for place, sign in enumerate(old):
            if old.count(sign) == new.count(sign) == 1 and new.index(sign) not in found.values():
                found.setdefault(place, new.index(sign))
    if len(old) == len(new) and all(before == after for before, after in found.items()):
        return {place: place for place in range(len(old))}
    return found
