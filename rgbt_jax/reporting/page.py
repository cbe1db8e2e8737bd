"""The report's HTML: one file, with its pictures inside and no script."""

import base64
import dataclasses
import io
from collections.abc import Sequence

import jinja2
import PIL.Image
from matplotlib.figure import Figure

from rgbt_jax.drawing.overlays import Picture

_LARGEST_PICTURE = (1280, 1280)

_TEMPLATE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{{ title }}</title>
<style>
  body { font: 16px/1.5 system-ui, sans-serif; color: #1c1e21; background: #fff; overflow-wrap: break-word;
         max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
  h2 { border-bottom: 1px solid #d0d4d9; margin-top: 2.5rem }
  .table { overflow-x: auto; margin-bottom: 1.5rem }
  table { border-collapse: collapse; font-variant-numeric: tabular-nums }
  th, td { border-bottom: 1px solid #e3e6ea; padding: .3rem .8rem; text-align: right }
  tr > :nth-child(-n + 2) { text-align: left }
  .figures { display: flex; flex-wrap: wrap; gap: 1rem }
  figure { margin: 0; max-width: 100% }
  img { display: block; max-width: 100% }
  figcaption { color: #50565e; font-size: .9rem; width: 0; min-width: max(100%, 14rem) }
</style>
{% macro grid(rows) %}
<div class="table"><table>
<tr>{% for cell in rows[0] %}<th>{{ cell }}</th>{% endfor %}</tr>
{% for row in rows[1:] %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>{% endfor %}
</table></div>
{% endmacro %}
<h1>{{ title }}</h1>
<p>{{ summary }}</p>
{% for section in sections %}
<h2>{{ section.title }}</h2>
{% if section.text %}<p>{{ section.text }}</p>{% endif %}
{% for caption, rows in section.tables %}<p>{{ caption }}</p>{{ grid(rows) }}{% endfor %}
<div class="figures">
{% for caption, picture in section.pictures %}
<figure><img src="{{ picture | embedded }}" alt="{{ caption }}">
<figcaption>{{ caption }}</figcaption></figure>
{% endfor %}
</div>
{% endfor %}
<h2>Settings</h2>
<details><summary>Every key of config.json</summary>{{ grid(settings) }}</details>
</html>
"""

Grid = Sequence[Sequence[object]]  # a header, and then rows


@dataclasses.dataclass(frozen=True)
class Section:
    """Tables and pictures come with their captions."""

    title: str
    text: str = ""
    pictures: Sequence[tuple[str, Picture | Figure]] = ()
    tables: Sequence[tuple[str, Grid]] = ()


def _embedded(picture: Picture | Figure) -> str:
    file, kind = io.BytesIO(), "png" if isinstance(picture, Figure) else "jpeg"
    if isinstance(picture, Figure):
        picture.savefig(file, format=kind)
    else:
        image = PIL.Image.fromarray(picture)
        image.thumbnail(_LARGEST_PICTURE)
        image.save(file, kind, quality=85, subsampling=0)  # Subsampling would smear thin coloured lines.
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def render(title: str, summary: str, sections: Sequence[Section], settings: Grid) -> bytes:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["embedded"] = _embedded
    page = environment.from_string(_TEMPLATE).render(
        title=title, summary=summary, sections=sections, settings=settings
    )
    return page.encode(errors="replace")  # A file's name need not be valid Unicode.
