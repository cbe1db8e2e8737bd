"""The four benchmarks in their official layouts, and their TFDS builders."""
