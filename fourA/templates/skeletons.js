// The 3D view: stick figures on a floor, seen from a camera that the pointer turns.
const SIDE_COLOURS = { L: "#ffaa28", R: "#3cc8ff", "": "#e8ecf2" };

class SkeletonView {
  constructor(canvas, address) {
    Object.assign(this, { canvas, address, turn: 0.5, tilt: 0.25 });
    canvas.tabIndex = 0;
    canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = event => event.buttons && this.orbit(event.movementX, event.movementY);
    canvas.onkeydown = event => {
      const step = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -15], ArrowDown: [0, 15] }[event.key];
      if (step) this.orbit(...step), event.preventDefault();
    };
  }

  orbit(right, down) {
    this.turn -= right / 80;
    this.tilt = Math.min(1.5, Math.max(0, this.tilt + down / 80));
  }

  load() {
    if (this.script) return;
    this.script = document.head.appendChild(element("script", { src: this.address }));
    this.script.onerror = () => (this.canvas.nextSibling.textContent = "motion: its file is missing");
    this.script.onload = () => {
      this.data = this.script.skeletons;
      this.script.remove();
      // One height for the whole clip, so that a jump leaves the floor and stays in view.
      this.top = 1700;
      for (const frame of this.data.people.flat())
        for (let at = 1; at < frame.length; at += 3) this.top = Math.max(this.top, frame[at]);
    };
  }

  get duration() {
    return this.data ? (this.data.people[0].length - 1) / this.data.fps : 0;
  }

  // Everyone's points at a time, in millimetres.
  pose(seconds) {
    const place = Math.min(seconds, this.duration) * this.data.fps, before = Math.floor(place);
    return this.data.people.map(frames => {
      const a = frames[before], b = frames[before + 1] ?? a;
      const at = index => a[index] + (b[index] - a[index]) * (place - before);
      return Array.from({ length: a.length / 3 }, (_, n) => [at(3 * n), at(3 * n + 1), at(3 * n + 2)]);
    });
  }

  draw(seconds) {
    const state = [seconds, this.turn, this.tilt, this.canvas.clientWidth].join();
    if (!this.data || state == this.drawn) return;
    this.drawn = state;
    const { canvas, data } = this, pen = canvas.getContext("2d"), people = this.pose(seconds);
    const width = (canvas.width = canvas.clientWidth * devicePixelRatio), height = (canvas.height = 0.75 * width);
    const [x0, z0] = [0, 2].map(axis => people.reduce((sum, [hips]) => sum + hips[axis], 0) / people.length);
    const apart = Math.max(...people.map(([hips]) => Math.hypot(hips[0] - x0, hips[2] - z0)));
    const distance = 3 * Math.max(this.top, 1.5 * apart + 800), focal = 2.4 * height;
    const [sinTurn, cosTurn, sinTilt, cosTilt] = [this.turn, this.tilt].flatMap(a => [Math.sin(a), Math.cos(a)]);
    const project = ([x, y, z]) => {
      const right = (x - x0) * cosTurn - (z - z0) * sinTurn, near = (x - x0) * sinTurn + (z - z0) * cosTurn;
      const up = y - 0.47 * this.top, scale = focal / (distance - near * cosTilt - up * sinTilt);
      return [width / 2 + right * scale, height / 2 - (up * cosTilt - near * sinTilt) * scale, scale];
    };
    const line = (a, b, colour, millimetres) => {
      pen.beginPath();
      Object.assign(pen, { strokeStyle: colour, lineWidth: millimetres * a[2], lineCap: "round" });
      pen.moveTo(a[0], a[1]), pen.lineTo(b[0], b[1]), pen.stroke();
    };

    // The camera follows the people, so the half-metre grid shows their travel.
    const reach = 2000, floor = (x, z) => project([x, 0, z]);
    for (let step = -reach; step < reach; step += 500) {
      const x = Math.ceil(x0 / 500) * 500 + step, z = Math.ceil(z0 / 500) * 500 + step;
      line(floor(x, z0 - reach), floor(x, z0 + reach), "#ffffff24", 8);
      line(floor(x0 - reach, z), floor(x0 + reach, z), "#ffffff24", 8);
    }
    const strokes = people.flatMap(points => {
      for (const [a, b] of data.bones)
        line(floor(points[a][0], points[a][2]), floor(points[b][0], points[b][2]), "#05070a", 45);
      const [neck, crown] = data.head.map(index => points[index]);
      const head = project(neck.map((value, axis) => 0.65 * value + 0.35 * crown[axis]));
      const bones = data.bones.map(([a, b, side]) => [project(points[a]), project(points[b]), SIDE_COLOURS[side], 36]);
      return [...bones, [head, [head[0], head[1] + 0.1, head[2]], SIDE_COLOURS[""], 180]];
    });
    strokes.sort((a, b) => a[0][2] + a[1][2] - b[0][2] - b[1][2]).forEach(stroke => line(...stroke));
  }
}
