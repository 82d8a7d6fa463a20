"""Results for people: words, figures, sounds and the pages that hold them."""

import lazy_loader

# So that `antinoise.figures` is found, while Matplotlib stays unloaded until then.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures"])
