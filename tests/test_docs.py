import re
from pathlib import Path

import engine_bridge
from fourA.demo_motions import demo_motions

CHECKOUT = Path(__file__).parents[1]
PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with engine_bridge.VideoWriter(Path("clips/wave/wave.mp4"), (320, 240), 30) as writer:
        for picture in engine_bridge.frames(
            engine_bridge.studio_scene(demo_motions(1)["wave"], 0, (320, 240))
        ):
            writer.write(picture)
    names = {}
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.S)), names
    )
    assert len(names["dataset"].videos) == 4 and Path("mine.bvh").exists()


def test_every_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
