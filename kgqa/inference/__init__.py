"""Running a ranker through its int8 ONNX export."""
