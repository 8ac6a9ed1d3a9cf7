"""A model to bytes and back: JSON, packed and ONNX."""
