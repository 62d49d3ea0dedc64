"""The downstream models: the user's own, as an ONNX file, a callable or a Hugging Face name."""
