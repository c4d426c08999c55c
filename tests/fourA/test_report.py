import os
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

from fourA.dataset import Dataset, Entry
from fourA.report import write_report, write_skeletons

HOSTILE = [
    "</script><script>window.hacked=1</script>",
    '"><img src=x onerror="window.hacked=1">',
    "<!--<script> {{ 7*7 }} ${x} 'é' \\ & %41 \u2028",
    "__proto__",
]
AWKWARD_PATH = "a #1 %41 & 'é'"


def entry(name, label, quality, views=0, source=None, **more):
    videos = [
        {"video": f"videos/{name}_m0_v{n}.mp4", "motion": f"motions/{name}_m0.bvh", "variant": 0, "view": n}
        for n in range(views)
    ]
    return Entry(source or f"{name}.mp4", label, name, views=videos, quality=quality, **more)


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("headless", "disable-gpu", "window-size=900,640", "host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(f"--{flag}")
    if os.name == "posix" and os.getuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root otherwise
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def report(stroll, encode, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "<i>out #1"
    entries = [
        entry(f"a/{AWKWARD_PATH}", HOSTILE[0], 0.9, 9, HOSTILE[1], frames_found=7, frames_looked_at=8),
        entry("b/doubtful", HOSTILE[2], 0.1),
        entry("c/capture", HOSTILE[3], None, 2, "capture.bvh"),
        entry("c/broken", HOSTILE[3], None, error=HOSTILE[1]),
    ]
    video = encode(folder / "clip.mp4", [np.full((48, 64, 3), 8 * n, np.uint8) for n in range(15)])
    for clip in entries[:3]:
        clip.files = [clip.skeletons] + [clip.source_video] * (clip.quality is not None)
        write_skeletons([stroll(0.5)], folder / clip.skeletons)
        for name in (*clip.files[1:], *(view["video"] for view in clip.views)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(video, folder / name)
    write_report(Dataset(folder, HOSTILE, entries, 0.3))
    return folder / "report.html"


@pytest.fixture
def page(browser, report):
    browser.get(report.as_uri())
    yield browser
    assert not [message for message in browser.get_log("browser") if message["level"] == "SEVERE"]


def texts(page, selector):
    return page.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def wait_for(page, script):
    return WebDriverWait(page, 60, 0.1).until(lambda _: page.execute_script(f"return {script}"))


def choose(page, name, text):
    Select(page.find_element("name", name)).select_by_visible_text(text)


def test_hostile_names_stay_text(page):
    assert set(texts(page, ".label")) == {HOSTILE[0], *HOSTILE[2:]} and HOSTILE[1] in texts(page, "h2")
    assert texts(page, ".cause") == [HOSTILE[1]] and texts(page, "#causes button") == [f"1 × {HOSTILE[1]}"]  # noqa: RUF001
    assert page.title.startswith("<i>out #1") and not texts(page, "img, i")
    assert page.execute_script("return window.hacked") is None


def test_filters_and_marks(page):
    assert texts(page, "dd") == ["11", "3", "2", "1", "1"]
    choose(page, "label", "__proto__ (2)")
    assert texts(page, "h2") == ["capture.bvh", "c/broken.mp4"]
    assert texts(page, "article figcaption") == ["motion", "view 0", "view 1"]
    page.find_element("id", "clear").click()
    page.find_element("name", "high").send_keys("0.5")
    assert texts(page, ".verdict") == ["left out of the lists · quality 0.10"]
    page.find_element("id", "clear").click()
    choose(page, "order", "Best first")
    assert texts(page, "h2")[:2] == [HOSTILE[1], "b/doubtful.mp4"]
    choose(page, "state", "Failed")
    assert texts(page, "h2") == ["c/broken.mp4"]


def test_videos_play_and_the_motion_turns(page):
    page.find_element("name", "low").send_keys("0.5")
    playing = "[...document.querySelectorAll('video')].filter(v => v.videoWidth && v.played.length).length"
    wait_for(page, f"{playing} == 9")
    page.execute_script(
        "document.querySelector('video').onended = () => window.rounds = (window.rounds ?? 0) + 1"
    )
    wait_for(page, "window.rounds >= 2")
    Select(page.find_element("css selector", "article select")).select_by_index(1)
    wait_for(page, f"{playing} == 2")
    assert texts(page, "article figcaption") == ["source", "motion", "view 8"]

    # Seen from the front, a person's left (orange) is on the right; from behind, on the left.
    side = """(() => {
        const canvas = document.querySelector('canvas'), {width, height} = canvas;
        const pixels = canvas.getContext('2d').getImageData(0, 0, width, height).data;
        let sum = 0;
        for (let at = 0; at < pixels.length; at += 4)
            if (pixels[at] > 240 && pixels[at + 2] < 60) sum += at / 4 % width - width / 2;
        return sum;
    })()"""
    wait_for(page, f"{side} > 1000")
    canvas = page.find_element("tag name", "canvas")
    webdriver.ActionChains(page, duration=0).drag_and_drop_by_offset(canvas, 270, 0).perform()
    wait_for(page, f"{side} < -1000")


def test_ten_thousand_clips_are_quick_to_write_and_to_open(browser, tmp_path):
    one = entry("class/a_name_as_long_as_a_real_one", "", 0.5, 8)
    entries = [
        replace(one, label=f"class {n % 49}", source=f"{n}.avi", quality=n / 1e4) for n in range(10_000)
    ]
    began = time.process_time()
    write_report(Dataset(tmp_path, [], entries))
    assert time.process_time() - began < 1.5
    browser.get((tmp_path / "report.html").as_uri())
    assert browser.execute_script("return document.querySelectorAll('*').length") < 2000
    choose(browser, "order", "Best first")
    browser.find_element("id", "next").click()
    assert texts(browser, "h2")[0] == "9974.avi" and texts(browser, "#range")[0].endswith("50 of 10,000")
    wait_for(browser, "document.querySelector('article figcaption').textContent == 'view 0: missing'")
    assert browser.execute_script("return document.querySelectorAll('video[src]').length") <= 64
    browser.get("about:blank")
    browser.get_log("browser")
