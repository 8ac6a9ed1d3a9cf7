"""The Open Inference Protocol, version 2, over REST. A model's name there is its ID or an alias."""
