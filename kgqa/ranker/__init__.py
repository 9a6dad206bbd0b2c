"""One model: its settings, stored weights, batches, network and ONNX runtime."""
