"""The docs' examples run, their links lead somewhere, and the reference names everything public."""

import re
from pathlib import Path

import pytest
from PIL import Image

import vidstate as vs
from tests.video.objects.discs import discs, saved

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text(page):
    return page.read_text(encoding="utf-8")


def supply_footage(folder):
    """The files that stand for a reader's own."""
    images, masks = discs(8)
    saved(images, folder / "clip.mp4")
    (folder / "truth").mkdir()
    named = {"first.png": masks[0], "mended.png": masks[5]} | {
        f"truth/{n:05}.png": mask for n, mask in enumerate(masks)
    }
    for name, mask in named.items():
        Image.fromarray(mask).save(folder / name)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:\\s*ArviZ is undergoing")
@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(text(page))], ids=lambda page: page.name)
def test_examples_run_in_order(page, tmp_path, monkeypatch):
    """The examples hold their own assertions."""
    monkeypatch.chdir(tmp_path)
    supply_footage(tmp_path)
    namespace = {"__name__": __name__}
    for example in EXAMPLE.findall(text(page)):
        exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text(PAGES[0])] == []


def test_the_reference_names_everything_public():
    named = set(re.findall(r"`(?:vs\.|video\.)*(\w+)", text(ROOT / "docs" / "api.md")))
    assert {*vs.__all__, *vs.video.__all__} - named - {"video"} == set()
