// Tie the report's map to its regions and patterns.

(async () => {
  const scene = await Scene.of(JSON.parse(document.getElementById("scene").textContent));
  const side = document.getElementById("side");
  const start = [...side.childNodes];
  const view = new MapView(document.getElementById("map"), scene, {
    onRow: (row) => showRegion(scene.regionColour.levels[view.regions[row]]),
  });

  function show(title, marked, ...content) {
    const back = element("button", { onclick: () => (side.replaceChildren(...start), view.light(null)) }, "Show all rows");
    side.replaceChildren(element("h3", {}, title), ...content, back);
    document.getElementById("map").scrollIntoView({ block: "nearest" });
    view.isolated = null;
    return view.light(marked);
  }

  async function showRegion(name) {
    const { levels, features } = scene.regions;
    const { names, shares, scores } = features[name];
    const code = scene.regionColour.levels.indexOf(name);
    const heatmaps = levels.map((title, at) => ({ title, scores: scores.map((own) => [own[at]]) }));
    const onPick = (feature) => {
      const number = scene.colours.findLastIndex((colour) => colour.name === feature);
      if (number < 0) return void (note.textContent = `This file has no room for ${feature}'s values; the explorer shows any feature.`);
      view.lit = null;
      view.colourBy(number);
    };
    const marked = (await scene.unpack(scene.regionColour.values)).map((own) => own === code);
    const note = element("p", { className: "quiet" }, "The features that place its rows there, and their mean in each region.");
    show(`Region ${name}`, marked, note, featureTable({ names, shares, heatmaps, onPick }));
  }

  for (const button of document.querySelectorAll("[data-region]")) {
    button.onclick = () => showRegion(button.dataset.region);
  }
  for (const button of document.querySelectorAll("[data-pattern]")) {
    button.onclick = async () => {
      const marked = await scene.unpack(scene.patterns[button.dataset.pattern]);
      const lit = counted(marked.reduce((sum, own) => sum + own, 0), "row");
      show("Pattern", marked, element("p", {}, button.textContent), element("p", { className: "quiet" }, `The map shows in colour the ${lit} with it.`));
    };
  }
  await view.draw();
})();
