import re
from pathlib import Path

import engine_bridge
from fourA.demo_motions import demo_motions

CHECKOUT = Path(__file__).parents[1]
PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for action in ("wave", "kick"):
        scene = engine_bridge.studio_scene(demo_motions(0.7)[action], 0, (320, 240))
        with engine_bridge.VideoWriter(Path(f"clips/{action}/{action}.mp4"), (320, 240), 30) as writer:
            for picture in engine_bridge.frames(scene):
                writer.write(picture)
    names = {}
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.S)), names
    )
    assert len(names["dataset"].videos) == 8 and Path("mine.bvh").exists()


def test_every_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
