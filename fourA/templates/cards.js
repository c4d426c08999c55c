// One clip: its source, its motion and its views, playing in step while they are on screen.
const VIEWS_AT_ONCE = 8;
const VERDICTS = { listed: "", unlisted: "left out of the lists", failed: "failed" };

// Names come from users' files, so they only ever become text nodes and encoded addresses.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}
const address = path => "./" + path.split("/").map(encodeURIComponent).join("/");
const panel = (content, caption) => element("figure", {}, content, element("figcaption", {}, caption));

class Card {
  constructor(clip) {
    const [found, lookedAt] = clip.found;
    const facts = [clip.start && `from ${clip.start} s`, lookedAt && `person in ${found} of ${lookedAt} frames`];
    const verdict = [VERDICTS[clip.state], clip.quality !== null && `quality ${clip.quality.toFixed(2)}`];
    const title = element("div", { className: "title" },
      element("span", { className: "label" }, clip.label),
      element("h2", {}, clip.source),
      element("span", { className: "facts" }, facts.filter(Boolean).join(", ")),
      clip.motion && element("a", { className: "facts", href: address(clip.motion) }, "BVH"),
      clip.views.length > VIEWS_AT_ONCE && this.chooser(clip.views),
      element("span", { className: "verdict" }, verdict.filter(Boolean).join(" · ")));
    this.skeletons = clip.skeletons && new SkeletonView(element("canvas", { title: "Drag to turn" }), address(clip.skeletons));
    this.views = element("div", { className: clip.views.length > 2 ? "views" : "views few" });
    const sources = [
      clip.video && this.video(clip.video, "source"),
      this.skeletons && panel(this.skeletons.canvas, "motion"),
    ].filter(Boolean);
    this.node = element("article", { className: clip.state, card: this }, title,
      clip.error && element("p", { className: "cause" }, clip.error),
      sources.length + clip.views.length &&
        element("div", { className: sources.length == 1 ? "panels wide" : "panels" }, ...sources, this.views));
    this.showViews(clip.views, 0);
  }

  chooser(views) {
    const select = element("select", { ariaLabel: "Views" });
    for (let first = 0; first < views.length; first += VIEWS_AT_ONCE)
      select.add(new Option(`Videos ${first + 1}–${Math.min(first + VIEWS_AT_ONCE, views.length)}`, first));
    select.onchange = () => (this.stop(), this.showViews(views, +select.value), this.start());
    return select;
  }

  showViews(views, first) {
    this.views.replaceChildren(...views.slice(first, first + VIEWS_AT_ONCE).map(([path, variant, view]) =>
      this.video(path, variant ? `variant ${variant}, view ${view}` : `view ${view}`)));
    this.videos = [...this.node.querySelectorAll("video")];
  }

  video(path, caption) {
    const video = element("video", { muted: true, playsInline: true, address: address(path) });
    video.onerror = () => (video.nextSibling.textContent = `${caption}: missing`);
    video.onclick = () => this.setPaused(!this.paused);
    return panel(video, caption);
  }

  setPaused(paused) {
    this.paused = paused;
    for (const video of this.videos) paused ? video.pause() : video.ended || video.play().catch(() => {});
  }

  start() {
    this.skeletons?.load();
    for (const video of this.videos) video.src = video.address;
    Object.assign(this, { paused: false, waiting: true });
    this.frame = requestAnimationFrame(now => this.tick(now));
  }

  // A browser can hold few videos at once, so those off screen let go of their files.
  stop() {
    cancelAnimationFrame(this.frame);
    for (const video of this.videos) video.removeAttribute("src"), video.load();
  }

  tick(now) {
    const videos = this.videos.filter(video => !video.error);
    // All rewind when the last has ended, and all set off when the last is ready.
    if (this.waiting && !this.paused && videos.every(video => video.readyState >= 2 && !video.seeking)) {
      this.waiting = false;
      this.setPaused(false);
    } else if (!this.waiting && videos.every(video => video.ended)) {
      this.waiting = true;
      for (const video of videos) video.currentTime = 0;
    }
    const clock = videos.find(video => !video.ended) ?? videos[0];
    this.skeletons?.draw(clock ? clock.currentTime : (now / 1000) % (this.skeletons.duration || 1));
    this.frame = requestAnimationFrame(now => this.tick(now));
  }
}
