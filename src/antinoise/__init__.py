"""Active noise control: check a rig, design its filters, simulate the closed loop, deploy.

The public names are listed in ``__init__.pyi``. Each is imported on first use, so that a program
pays only for what it calls.
"""

import os

import lazy_loader

from antinoise.pictures import Pictured

# ONNX Runtime reads this as it is imported. Here, it also reaches every worker and the training exporter.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Only a notebook pays for Matplotlib.
Pictured.draw = lambda thing: __getattr__("picture_html")(thing)
