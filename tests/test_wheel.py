import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_whole_package_and_nothing_else(tmp_path):
    """A top-level `datasets` or `configs` would shadow other libraries."""
    source = tmp_path / "source"
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
    for name in ("rgbt_jax", "benchmarks", "configs", "datasets", "tests"):
        shutil.copytree(ROOT / name, source / name, ignore=left_out)
    for name in ("LICENSE", "README.md", "main.py", "pyproject.toml", "setup.cfg"):
        shutil.copy(ROOT / name, source)
    (source / "rgbt_jax/drawing/templates").mkdir(exist_ok=True)
    for name in ("page.html", "page.css", "page.js", "page.jinja", "templates/page.html"):
        (source / "rgbt_jax/drawing" / name).touch()
    expected = {
        path.relative_to(source).as_posix() for path in source.glob("rgbt_jax/**/*") if path.is_file()
    }

    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)

    (wheel,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
