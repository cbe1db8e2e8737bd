"""One picture of the annotated video."""

from collections.abc import Mapping

from rgbt_jax.drawing import zones as drawing
from rgbt_jax.drawing.overlays import Picture
from rgbt_jax.drawing.tracks import draw_tracks
from rgbt_jax.inference.zones import Zones
from rgbt_jax.video.lines import Lines
from rgbt_jax.video.tally import Reading, found_in, size_in


def annotate(
    picture: Picture,
    reading: Reading,
    zones: Zones | None,
    lines: Lines | None,
    totals: Mapping[str, Mapping[str, int]],
) -> Picture:
    """Draws into the cameras' views, which lie side by side."""
    row = reading.row
    size = size_in(row)
    assert size is not None
    if row["count"] is not None:  # Otherwise the picture may be a blank of another size.
        drawing.draw_zones(picture, size[1], zones.placed(size) if zones else {})
        drawing.draw_lines(picture, size[1], lines.placed(size) if lines else {})
    draw_tracks(picture, size[1], found_in(row) or [], row.get("tracks", []), reading.counted)
    legend = [(", ".join(row["warnings"]), "#ff6464")] if row.get("warnings") else []
    legend += drawing.line_legend(totals) + drawing.zone_legend(row.get("occupancy", {}))
    drawing.draw_legend(picture, [*legend, (f"people: {drawing.show_count(row['steady'])}", "white")])
    return picture
