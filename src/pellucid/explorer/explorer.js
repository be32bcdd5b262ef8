// The main view: two linked maps, and the explanation of what is selected on them.

let current = null;
const HINT = "Lasso rows on either map, click a class under it, or click one row. The explanations are those of the EVNet map.";

const askResult = (path, query, body) => ask(path, { result: current.result, stamp: current.stamp, ...query }, body);

async function openResult(result) {
  byId("progress").textContent = "Opening…";
  const opened = await ask("open", { result }).catch((error) => {
    byId("results").value = current?.result ?? "";
    throw error;
  }).finally(() => (byId("progress").textContent = ""));
  const scene = await Scene.of(opened.scene);
  for (const view of current?.views ?? []) Plotly.purge(view.plot);
  const options = { onLasso: select, onClass: (rows) => (rows ? select(rows) : clear()), onRow: explainRow, namesRegions: () => byId("regions").checked };
  const beside = ["tsne", "rfphate", "evnet"].find((name) => scene.maps.some((map) => map.name === name));
  const views = [new MapView(byId("left"), scene, options), new MapView(byId("right"), scene, { ...options, map: beside, colour: scene.colours.indexOf(scene.regionColour) })];
  current = { ...opened, result, scene, views, selections: [], routes: [], path: null, asked: 0 };
  byId("title").textContent = opened.name;
  byId("verdict").textContent = [opened.verdict && `Verdict: ${opened.verdict}. ${opened.explanation}`, ...opened.warnings].filter(Boolean).join(" ");
  byId("results").value = result;
  Object.assign(byId("download"), { href: address("download", { result }), hidden: false });
  byId("opened").hidden = byId("routes").checked = byId("source").options[1].disabled = false;
  chooseSource("result", opened.settings, opened.columns);
  await clear();
}

function redraw(selections = current.selections) {
  const marked = selections.length ? new Uint8Array(current.scene.count) : null;
  for (const rows of selections) for (const row of rows) marked[row] = 1;
  const paths = [...(byId("routes").checked ? current.routes : []), ...(current.path ? [current.path] : [])];
  byId("second").disabled = byId("save").disabled = !current.selections.length;
  return Promise.all(current.views.map((view) => Object.assign(view, { paths }).light(marked)));
}

function clear() {
  Object.assign(current, { selections: [], path: null, asked: current.asked + 1 });
  byId("first").checked = true;
  for (const view of current.views) view.isolated = null;
  byId("answer").replaceChildren(element("p", { className: "quiet" }, HINT));
  return redraw();
}

// Show an explanation, unless a later question has been asked meanwhile.
async function answer(title, note, path, body, selections) {
  const [asker, number] = [current, ++current.asked];
  const found = await askResult(path, {}, body);
  if (asker !== current || number !== current.asked) return;
  Object.assign(current, { selections, path: found.path });
  const lines = found.names.map((name, at) => [found.features[at], name, Math.abs(found.shares[at]), found.shares[at] < 0 ? "down" : "up"]);
  const save = element("button", { id: "save-table", onclick: () => saveTable("explanation", [["feature", "name", "importance", "direction"], ...lines]) }, "Download this table");
  const onPick = (name) => colourByFeature(found.features[found.names.indexOf(name)]);
  byId("answer").replaceChildren(element("h3", {}, title), element("p", { className: "quiet" }, note, " ", save), featureTable({ ...found, onPick }));
  // The answer is painted before the maps are drawn again.
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  await redraw();
}

const select = guarded(async (rows) => {
  if (!rows.length) throw new Error("the lasso holds no rows");
  const selections = byId("second").checked ? [current.selections[0], rows] : [rows];
  const [first, second] = selections.map((own) => counted(own.length, "row"));
  const [title, note] = second
    ? [`From ${first} to ${second}`, "On the EVNet map, the path changes one feature at a time, and ends at its large dot. The heatmaps show single rows."]
    : [`What sets these ${first} apart`, "The heatmaps show single rows. Any set of rows gets such a ranking, so it is no test."];
  await answer(title, note, "explain", { selections }, selections);
});

const explainRow = guarded(async (row) => {
  byId("first").checked = true;
  const note = "Each feature's part in moving it from the mean row's place, along the path on the EVNet map.";
  await answer(`Why ${current.scene.rowNames[row]} lies here`, note, "row", { row }, []);
});

const colourByFeature = guarded(async (id) => {
  const colour = await askResult("feature", { name: id });
  const view = current.views[1];
  view.lit = null;
  await view.colourBy(current.scene.colours.push(colour) - 1);
});

byId("results").onchange = guarded(({ target }) => openResult(target.value));
byId("clear").onclick = guarded(clear);
byId("regions").onchange = guarded(() => redraw());
byId("feature").onchange = ({ target }) => target.value.trim() && colourByFeature(target.value.trim());
byId("routes").onchange = guarded(async () => {
  current.routes = await askResult("routes");
  await redraw();
});
byId("save").onclick = guarded(async () => {
  const { key, path } = await askResult("save", {}, { name: byId("name").value, selections: current.selections });
  const thinned = current.scene.count < current.scene.total ? " Rows that are not shown are left empty." : "";
  const link = element("a", { id: "saved", href: address("saved", { key }) }, "Download it");
  byId("answer").prepend(element("p", {}, `Saved ${path}.${thinned} `, link));
});

guarded(async () => {
  chooseSource("demo", { label: "bulk_labels" });
  const state = await ask("state");
  listResults(state);
  if (state.results.length) await openResult(state.results[0]);
  if (state.job?.state === "running") await follow(state);
})();
