"""Embedding networks in ONNX: `builtin`, CAM++, and any export of 3D-Speaker or WeSpeaker."""
