"""Run every benchmark, or the named ones: python -m benchmarks [NAME ...]"""

import sys
from importlib import import_module

from benchmarks.data import MissingData

# Those that fork come first, while this process has no threads and BLAS has all the cores.
NAMES = (
    "fits",
    "wide",
    "pairs",
    "small_pairs",
    "uploads",
    "long_fits",
    "cliffs",
    "search",
    "quality",
    "words",
    "reading",
    "formats",
    "serving",
    "aliases",
    "preview",
    "views",
    "routes",
    "responsiveness",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. There are: {', '.join(NAMES)}.")
for name in NAMES:
    if name in (sys.argv[1:] or NAMES):
        print(f"\n## {name}", flush=True)
        try:
            import_module(f"benchmarks.{name}").main()
        except MissingData as error:
            print(f"\nThe rest of this one is skipped. {error}")
