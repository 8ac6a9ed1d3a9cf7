"""From a dataset and its settings to a model: defaults, classes, search and calibration."""
