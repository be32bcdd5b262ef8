// The interactive map. Plotly is given only numbers and colours, since it would read names as markup.

const GREY = "#d5d9de";

class Scene {
  static async of(description) {
    const scene = Object.assign(new Scene(), description, { unpacked: new Map() });
    if (!window.Plotly) {
      (0, eval)(new TextDecoder().decode(await inflate(document.getElementById("plotly").textContent)));
    }
    scene.rowNames = new TextDecoder().decode(await inflate(description.names)).split("\0");
    return scene;
  }

  async unpack(packed) {
    if (!this.unpacked.has(packed)) {
      const steps = new (packed.missing > 255 ? Uint16Array : Uint8Array)(await inflate(packed.data));
      const values = new Float64Array(steps.length);
      steps.forEach((step, at) => (values[at] = step === packed.missing ? NaN : packed.low + step * packed.step));
      this.unpacked.set(packed, values);
    }
    return this.unpacked.get(packed);
  }

  get regionColour() {
    return this.colours.find((colour) => colour.name === this.regionColumn);
  }

  get remark() {
    const thinned = `The view is thinned to ${this.count.toLocaleString("en")} of ${counted(this.total, "row")}, and keeps rare classes. `;
    const dropped = `There was no room for ${counted(this.coloursLeftOut, "more colouring")}.`;
    return (this.count < this.total ? thinned : "") + (this.coloursLeftOut ? dropped : "");
  }
}

// `options` may hold onRow(row), onLasso(rows), onClass(rows), namesRegions(), the first `map`'s name and the first `colour`'s number.
class MapView {
  constructor(root, scene, options = {}) {
    Object.assign(this, { root, scene, options, lit: null, isolated: null, paths: [], drawing: Promise.resolve() });
    const redraw = () => this.draw();
    this.mapMenu = element("select", { className: "map", onchange: redraw });
    this.views = scene.maps.flatMap((map) =>
      map.axes.length > 2 ? [{ map, axes: 2, suffix: ", first two axes" }, { map, axes: 3, suffix: ", 3-D" }] : [{ map, axes: 2, suffix: "" }],
    );
    this.mapMenu.append(...this.views.map(({ map, suffix }) => element("option", {}, map.title + suffix)));
    this.mapMenu.selectedIndex = this.views.findLastIndex(({ map, axes }) => (options.map ? map.name === options.map : map.name === "evnet" && axes === 2));
    this.colourMenu = element("select", { className: "colour", onchange: () => this.colourBy(this.colourMenu.value) });
    this.listColours(options.colour ?? 0);
    const size = Math.min(9, Math.max(2, Math.round(260 / Math.sqrt(scene.count))));
    this.size = element("input", { type: "range", min: 1, max: 12, value: size, onchange: redraw });
    this.plot = element("div", { className: "plot" });
    this.tip = element("div", { className: "tip", hidden: true });
    this.legend = element("div", { className: "legend" });
    this.about = element("p", { className: "quiet" });
    root.replaceChildren(
      element("div", { className: "controls" }, labelled("Map", this.mapMenu), labelled("Colour", this.colourMenu), labelled("Points", this.size)),
      element("div", { className: "frame" }, this.plot, this.tip),
      this.legend,
      this.about,
    );
  }

  listColours(chosen) {
    const groups = new Map();
    this.scene.colours.forEach(({ name, group }, at) => {
      if (!groups.has(group)) groups.set(group, element("optgroup", { label: group }));
      groups.get(group).append(element("option", { value: at }, name));
    });
    this.colourMenu.replaceChildren(...groups.values());
    this.colourMenu.value = chosen;
  }

  colourBy(number) {
    this.listColours(number);
    this.isolated = null;
    return this.draw();
  }

  // Draw the marked rows in colour and the others in grey, or with null all in colour.
  light(marked) {
    this.lit = marked;
    return this.draw();
  }

  draw() {
    // One drawing at a time, so that the last choice is the one that stays.
    this.drawing = this.drawing.catch(() => {}).then(() => this.render());
    return this.drawing;
  }

  async render() {
    const { scene } = this;
    const { map, axes } = this.views[this.mapMenu.selectedIndex];
    this.colour = scene.colours[this.colourMenu.value];
    this.values = await scene.unpack(this.colour.values);
    this.places = await Promise.all(map.axes.slice(0, axes).map((axis) => scene.unpack(axis)));
    this.regions = await scene.unpack(scene.regionColour.values);
    this.layers = this.sorted();
    const type = axes === 3 ? "scatter3d" : "scattergl";
    const along = (values) => Object.fromEntries(values.slice(0, axes).map((own, at) => ["xyz"[at], own]));
    const traces = this.layers.map(({ rows, colour }) => ({
      ...along(this.places.map((axis) => Float32Array.from(rows, (row) => axis[row]))),
      type,
      mode: "markers",
      hoverinfo: "none",
      marker: { color: colour, size: this.size.value / (axes === 3 ? 1.6 : 1) },
    }));
    for (const path of map.name === "evnet" ? this.paths : []) {
      const line = { color: "#111", width: axes === 3 ? 4 : 1.5 };
      const sizes = path.map((_, at) => (at === path.length - 1 ? 9 : 3) / (axes - 1));
      traces.push({ ...along([0, 1, 2].map((at) => path.map((place) => place[at]))), type, mode: "lines+markers", hoverinfo: "skip", line, marker: { color: "#111", size: sizes } });
    }
    const hidden = { visible: false };
    const layout = {
      margin: { l: 0, r: 0, t: 0, b: 0 },
      showlegend: false,
      hovermode: "closest",
      uirevision: this.mapMenu.selectedIndex + 1,
      dragmode: axes === 3 ? "turntable" : this.options.onLasso ? "lasso" : "zoom",
      xaxis: { ...hidden },
      yaxis: map.stretches ? { ...hidden } : { ...hidden, scaleanchor: "x" },
      scene: { aspectmode: map.stretches ? "cube" : "data" },
      annotations: axes === 2 && map.name === "evnet" && this.namesRegions ? this.regionNames() : [],
    };
    const buttons = axes === 3 ? ["resetCameraDefault3d"] : [...(this.options.onLasso ? ["lasso2d"] : []), "zoom2d", "pan2d", "autoScale2d"];
    const isNew = !this.plot.on;
    await Plotly.react(this.plot, traces, layout, { displaylogo: false, responsive: true, displayModeBar: true, modeBarButtons: [[...buttons, "toImage"]] });
    if (isNew) this.listen();
    this.describe(map);
    this.root.dataset.drawn = Number(this.root.dataset.drawn ?? 0) + 1;
  }

  get namesRegions() {
    return this.options.namesRegions?.() ?? true;
  }

  // One layer a colour, which WebGL draws far quicker than a colour a point. The first lies lowest.
  sorted() {
    const { levels, palette, range } = this.colour;
    const colours = palette ?? this.scene.ramp;
    const layers = colours.map((colour) => ({ colour, rows: [] }));
    const rest = { colour: GREY, rows: [] };
    const step = (value) => Math.max(0, Math.min(colours.length - 1, Math.floor((colours.length * (value - range[0])) / (range[1] - range[0] || 1))));
    this.values.forEach((value, row) => {
      if (Number.isNaN(this.places[0][row])) return;
      const isShown = !Number.isNaN(value) && (this.lit?.[row] ?? true) && (this.isolated ?? value) === value;
      (isShown ? layers[levels ? value : step(value)] : rest).rows.push(row);
    });
    if (levels) layers.sort((first, second) => second.rows.length - first.rows.length);
    return [rest, ...layers].filter(({ rows }) => rows.length);
  }

  regionNames() {
    const { levels } = this.scene.regionColour;
    const sums = levels.map(() => [0, 0, 0]);
    this.regions.forEach((code, row) => [this.places[0][row], this.places[1][row], 1].forEach((value, at) => (sums[code][at] += value)));
    // A region's name is its number.
    return sums.map(([x, y, n], code) => ({ x: x / n, y: y / n, text: String(parseInt(levels[code])), showarrow: false, bgcolor: "#ffffffc0", font: { size: 13 } }));
  }

  listen() {
    const rowOf = ({ points: [point] }) => this.layers[point.curveNumber]?.rows[point.pointNumber];
    this.plot.on("plotly_hover", (event) => this.hover(rowOf(event)));
    this.plot.on("plotly_unhover", () => (this.tip.hidden = true));
    this.plot.on("plotly_click", (event) => rowOf(event) !== undefined && this.options.onRow?.(rowOf(event)));
    this.plot.on("plotly_selected", (event) => {
      if (!event?.lassoPoints) return;
      const rows = event.points.map((point) => this.layers[point.curveNumber]?.rows[point.pointNumber]);
      this.options.onLasso(rows.filter((row) => row !== undefined && [null, this.values[row]].includes(this.isolated)));
      Plotly.update(this.plot, { selectedpoints: null }, { selections: [] });
    });
  }

  hover(row) {
    if (row === undefined) return;
    const value = this.values[row];
    const text = Number.isNaN(value) ? "empty" : (this.colour.levels?.[value] ?? rounded(value));
    const lines = [this.scene.rowNames[row], `Region ${this.scene.regionColour.levels[this.regions[row]]}`];
    if (this.colour !== this.scene.regionColour) lines.push(`${this.colour.name}: ${text}`);
    this.tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    this.tip.hidden = false;
  }

  describe(map) {
    const { levels, palette, range } = this.colour;
    this.about.textContent = `${map.about} ${map.stretches ? "Its axes are stretched to fill the frame. " : ""}${this.scene.remark}`;
    if (!levels) {
      const bar = element("span", { className: "ramp" });
      bar.style.background = `linear-gradient(to right, ${this.scene.ramp})`;
      return this.legend.replaceChildren(rounded(range[0]), bar, rounded(range[1]));
    }
    this.legend.replaceChildren(
      ...levels.map((name, code) => {
        const dot = element("span", { className: "dot" });
        dot.style.background = palette[code];
        const button = element("button", { title: `Show only ${name}`, onclick: () => this.isolate(code) }, dot, name);
        button.setAttribute("aria-pressed", this.isolated === code);
        return button;
      }),
    );
  }

  isolate(code) {
    this.isolated = this.isolated === code ? null : code;
    this.options.onClass?.(this.isolated === null ? null : [...this.values.keys()].filter((row) => this.values[row] === code));
    return this.draw();
  }
}
