"""One memory for all your coding agents. The hook imports this on every prompt, so it does next to nothing."""

import os

__version__ = "0.1.0"

# A wheel holds `adapters/` and `templates/` inside the package; a checkout holds them beside it.
ASSETS: str = __path__[0]
if not os.path.isdir(os.path.join(ASSETS, "adapters")):
    ASSETS = os.path.dirname(ASSETS)
    __path__.append(ASSETS)
