"""Points, datasets, settings and models. It predicts, and imports no solver."""
