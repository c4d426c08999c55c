// The totals, the filters and the pages. Only one page of clips is ever in the document.
const PAGE = 25, BARS = 20, CAUSES = 10;
const byId = id => document.getElementById(id);
const clips = JSON.parse(byId("data").textContent), form = byId("filters"), fields = form.elements;
const number = count => count.toLocaleString("en");
const watcher = new IntersectionObserver(changes => {
  for (const { target, isIntersecting } of changes) {
    target.card.stop();
    if (isIntersecting && target.isConnected) target.card.start();
  }
});
let chosen = [], first = 0;

function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts];
}

function showPage(start) {
  first = start;
  watcher.disconnect();
  for (const node of byId("clips").children) node.card.stop();
  const nodes = chosen.slice(first, first + PAGE).map(clip => new Card(clip).node);
  byId("clips").replaceChildren(...nodes);
  nodes.forEach(node => watcher.observe(node));
  const last = first + nodes.length;
  byId("range").textContent = last ? `${number(first + 1)}–${number(last)} of ${number(chosen.length)}` : "No clips";
  byId("previous").disabled = first == 0;
  byId("next").disabled = last == chosen.length;
  scrollTo(0, 0);
}

function applyFilters() {
  const { label, state, low, high, order } = Object.fromEntries(new FormData(form));
  const plain = text => text.normalize().toLowerCase(), search = plain(fields.search.value);
  chosen = clips.filter(clip =>
    (!label || clip.label === labels[label][0]) &&
    (!state || clip.state == state) &&
    (!(low || high) || (clip.quality !== null && clip.quality >= (low || 0) && clip.quality <= (high || 1))) &&
    (!search || plain(`${clip.source} ${clip.error ?? ""}`).includes(search)));
  // Clips without a score come last in either order.
  if (+order) chosen.sort((a, b) => (a.quality === null) - (b.quality === null) || order * (a.quality - b.quality));
  showPage(0);
}

function setFilters(values) {
  for (const name of ["label", "state", "low", "high", "search"]) fields[name].value = values[name] ?? "";
  applyFilters();
}

function showTotals() {
  const count = state => clips.filter(clip => clip.state == state).length;
  const videos = clips.reduce((sum, clip) => sum + (clip.state == "listed" ? clip.views.length : 0), 0);
  const totals = [
    ["training videos", videos], ["classes", labels.length], ["clips in the lists", count("listed"), "listed"],
    ["left out", count("unlisted"), "unlisted"], ["failed", count("failed"), "failed"],
  ];
  byId("totals").append(...totals.map(([name, total, tone]) =>
    element("div", { className: (total && tone) || "" }, element("dt", {}, name), element("dd", {}, number(total)))));
}

function showHistogram() {
  const bars = Array.from({ length: BARS }, () => []);
  for (const clip of clips)
    if (clip.quality !== null) bars[Math.min(Math.floor(clip.quality * BARS), BARS - 1)].push(clip.state);
  const tallest = Math.max(...bars.map(bar => bar.length));
  byId("histogram").parentNode.hidden = !tallest;
  byId("histogram").append(...bars.map((bar, place) => {
    const low = place / BARS, high = (place + 1) / BARS;
    const parts = tally(bar).map(([className, count]) =>
      element("span", { className, style: `height: ${(100 * count) / tallest}%` }));
    const title = `${low} to ${high}: ${number(bar.length)} clips`;
    return element("button", { title, onclick: () => setFilters({ low, high }) }, ...parts);
  }));
}

function showCauses() {
  const causes = tally(clips.map(clip => clip.error).filter(Boolean)).sort((a, b) => b[1] - a[1]);
  byId("failures").hidden = !causes.length;
  const button = (text, search) => element("button", { onclick: () => setFilters({ state: "failed", search }) }, text);
  byId("causes").append(...causes.slice(0, CAUSES).map(([cause, count]) => button(`${number(count)} × ${cause}`, cause)));
  if (causes.length > CAUSES) byId("causes").append(button(`and ${number(causes.length - CAUSES)} other causes`, ""));
}

const collator = new Intl.Collator();
clips.sort((a, b) => collator.compare(a.label, b.label));
const labels = tally(clips.map(clip => clip.label));
labels.forEach(([label, count], place) => fields.label.add(new Option(`${label} (${number(count)})`, place)));
for (const field of fields) field.addEventListener(field.options ? "change" : "input", applyFilters);
form.onsubmit = event => event.preventDefault();
byId("clear").onclick = () => setFilters({});
byId("previous").onclick = () => showPage(first - PAGE);
byId("next").onclick = () => showPage(first + PAGE);
showTotals();
showHistogram();
showCauses();
applyFilters();
