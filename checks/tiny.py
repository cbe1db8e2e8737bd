"""Settings that shrink any preset until it only has to compile."""

_ANY = {"imagenet": "", "model.width": 0.01, "model.fusion_dim": 8, "model.fusion_heads": 1}
_DATA = {"data.batch_size": 1, "data.augment.crop": "32,32"}
COUNTER = CENTRES = _ANY | _DATA
DETECTOR = (
    _ANY
    | _DATA
    | {
        "model.head_dim": 8,
        "model.head_heads": 1,
        "model.candidates": 16,
        "model.proposals": 8,
        "data.short_side": 0,
        "detection.train_candidates": 16,
        "detection.train_proposals": 8,
        "detection.roi_samples": 8,
    }
)


def as_flags(settings):
    return [f"--config.{key}={value}" for key, value in settings.items()]
