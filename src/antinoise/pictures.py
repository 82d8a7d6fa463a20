"""A notebook asks an object for its picture. Whoever can draw one registers here, from above."""

from collections.abc import Callable
from typing import Any, ClassVar


class Pictured:
    draw: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return Pictured.draw(self)
