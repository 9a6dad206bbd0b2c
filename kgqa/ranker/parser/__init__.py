"""The part of the ranker that writes programs: its stored weights, its inputs, its network and its ONNX runtime."""
