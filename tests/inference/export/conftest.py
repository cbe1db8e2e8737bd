import os

# Set before these tests import ONNX Runtime, which otherwise reports its use to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
