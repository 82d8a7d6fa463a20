"""Sound and the air it travels through: signals, plants, generated noises, and measures of reduction."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["metrics", "spectra"])
