// The timeline. It draws only the rows and the time in view, so its cost does not grow with the batch.

class Timeline {
  static LABELS = 132;
  static MARGIN = 14;
  static TALLEST = 560;

  constructor() {
    this.canvas = byId("timeline");
    this.scroller = byId("lanes");
    this.scroller.onscroll = () => this.draw();
    this.canvas.onpointerdown = (event) => this.canvas.setPointerCapture(event.pointerId);
    this.canvas.addEventListener("pointermove", (event) => {
      if (event.buttons) this.pan(-event.movementX / this.plotWidth());
    });
    this.canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 0.7 : 1 / 0.7, this.timeAt(event.offsetX));
    }, { passive: false });
    this.canvas.onkeydown = (event) => this.pan({ ArrowLeft: -0.2, ArrowRight: 0.2 }[event.key] ?? 0);
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-reset").onclick = () => this.view(0, this.whole);
  }

  /** A device gets as many rows as it had jobs at once. */
  show(policy, runs, colourOf) {
    Object.assign(this, { policy, runs, colourOf });
    const rowsOf = policy.devices.map(() => [[]]);
    const slack = policy.makespan_s * 1e-6;
    runs.device.forEach((device, run) => {
      const row = rowsOf[device].find((row) => row.length === 0 || this.end(row.at(-1)) <= runs.start[run] + slack);
      if (row) row.push(run);
      else rowsOf[device].push([run]);
    });
    this.rows = rowsOf.flatMap((rows, device) => rows.map((row, index) => ({ runs: row, name: index ? "" : policy.devices[device].name })));
    this.rowHeight = this.rows.length > 24 ? 14 : 24;
    this.whole = Math.max(policy.makespan_s, 1e-3) * 1.005;
    this.view(0, this.whole);
  }

  end(run) { return this.runs.start[run] + this.runs.time[run]; }
  plotWidth() { return this.canvas.clientWidth - Timeline.LABELS - Timeline.MARGIN; }
  x(time) { return Timeline.LABELS + (time - this.from) * this.scale; }
  timeAt(x) { return this.from + (x - Timeline.LABELS) / this.scale; }

  view(from, span) {
    this.span = Math.min(Math.max(span, this.whole * 1e-6), this.whole);
    this.from = Math.min(Math.max(from, 0), this.whole - this.span);
    this.draw();
  }

  pan(share) { this.view(this.from + share * this.span, this.span); }
  zoom(factor, around = this.from + this.span / 2) { this.view(around - (around - this.from) * factor, this.span * factor); }

  /** The position in the row of its first run that ends after `time`. */
  firstAfter(row, time) {
    let [low, high] = [0, row.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.end(row[middle]) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  runAt(x, y) {
    const row = this.rows[Math.floor((y + this.scroller.scrollTop) / this.rowHeight)]?.runs;
    const run = row?.[this.firstAfter(row, this.timeAt(x))];
    return x >= Timeline.LABELS && run !== undefined && this.runs.start[run] <= this.timeAt(x + 1) ? run : undefined;
  }

  draw() {
    const height = Math.min(this.rows.length * this.rowHeight, Timeline.TALLEST);
    byId("spacer").style.height = this.rows.length * this.rowHeight - height + "px";
    const { pen, width } = surface(this.canvas, height);
    const axis = surface(byId("axis"), 38).pen;
    this.scale = this.plotWidth() / this.span;
    for (const [time, label] of timeTicks(this.from, this.from + this.span, this.plotWidth() / 90)) {
      polyline(pen, [[this.x(time), 0], [this.x(time), height]], "line");
      write(axis, label, Math.min(this.x(time), width - 22), 28, "center");
    }
    const top = this.scroller.scrollTop;
    const last = Math.min(this.rows.length, Math.ceil((top + height) / this.rowHeight));
    for (let index = Math.floor(top / this.rowHeight); index < last; index++) {
      const { name, runs } = this.rows[index];
      const y = index * this.rowHeight - top;
      write(pen, name.length > 18 ? "…" + name.slice(-17) : name, Timeline.LABELS - 8, y + this.rowHeight / 2, "right", "ink");
      this.drawRow(pen, runs, y, width - Timeline.MARGIN);
    }
    const bound = this.x(this.policy.lower_bound_s);
    if (bound < Timeline.LABELS || bound > width) return;
    pen.setLineDash([5, 4]);
    polyline(pen, [[bound, 0], [bound, height]], "ink", 1.5);
    write(axis, "lower bound ▾", bound + 3, 10, "right", "ink");
  }

  drawRow(pen, row, y, right) {
    let drawnTo = 0;
    for (let at = this.firstAfter(row, this.from); at < row.length; at++) {
      const run = row[at];
      const start = Math.max(this.x(this.runs.start[run]), Timeline.LABELS);
      const end = Math.min(this.x(this.end(run)), right);
      if (start > right) break;
      const colour = this.colourOf(run);
      // Runs thinner than a pixel share one, but a run that was searched for is never hidden.
      if (end <= drawnTo && !this.stressed?.(run)) continue;
      const width = end - start > 4 ? end - start - 1 : Math.max(end - start, 1);
      pen.fillStyle = colour;
      const inset = this.runs.completed[run] ? 2 : this.rowHeight / 3;
      pen.fillRect(start, y + inset, width, this.rowHeight - 2 * inset);
      if (this.underlined?.(run)) polyline(pen, [[start, y + this.rowHeight - 2], [start + width, y + this.rowHeight - 2]], "ink", 3);
      drawnTo = start + width;
    }
  }
}
