// The data and parameter panel: uploads, settings, and a run's progress.

const byId = (id) => document.getElementById(id);
const token = new URLSearchParams(location.search).get("token");
const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;
const form = byId("settings");
const fields = [...form.querySelectorAll("[name]")];
const stages = [...form.querySelectorAll("[type=checkbox]")];
const uploads = {};

async function ask(path, query, body) {
  const isFile = body instanceof File;
  const post = { method: "POST", body: isFile ? body : JSON.stringify(body), headers: isFile ? {} : { "Content-Type": "application/json" } };
  const response = await fetch(address(path, query), body ? post : {}).catch(() => {
    throw new Error("the explorer does not answer; is `pellucid explore` still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Wrap an action, so that its failure shows as one line and changes nothing else.
const guarded =
  (action) =>
  async (...values) => {
    byId("error").hidden = true;
    try {
      await action(...values);
    } catch (error) {
      Object.assign(byId("error"), { textContent: `error: ${error.message}`, hidden: false });
    }
  };

function chooseSource(source, settings = {}, columns = []) {
  form.reset();
  byId("source").value = source;
  byId("uploads").hidden = source !== "upload";
  for (const field of fields) if (field.name in settings) field.value = settings[field.name] ?? "";
  for (const stage of stages) stage.checked = !settings.skip?.includes(stage.value);
  offerColumns(columns);
}

function offerColumns(columns) {
  byId("columns").replaceChildren(...columns.map((value) => element("option", { value })));
}

function chosenSettings() {
  const typed = fields.map((field) => [field.name, field.value.trim() || field.defaultValue || null]);
  return { ...Object.fromEntries(typed), skip: stages.filter((stage) => !stage.checked).map((stage) => stage.value) };
}

function listResults({ folder, results }) {
  const chosen = byId("results").value;
  byId("results").replaceChildren(...results.map((value) => element("option", { value }, value === "." ? folder : value.replace("explorer/", ""))));
  byId("results").value = chosen;
}

async function follow(state) {
  while (state.job?.state === "running") {
    const { steps } = state.job;
    byId("progress").textContent = steps.length ? `Step ${steps.length}: ${steps.at(-1)}…` : "Starting…";
    byId("run").disabled = !(byId("cancel").disabled = false);
    await new Promise((resolve) => setTimeout(resolve, 400));
    state = await ask("state");
  }
  byId("run").disabled = !(byId("cancel").disabled = true);
  byId("progress").textContent = `The run ${{ done: "is done", failed: "failed", cancelled: "was cancelled" }[state.job.state]}.`;
  listResults(state);
  if (state.job.state === "failed") throw new Error(state.job.error);
  if (state.job.state === "done") await openResult(state.job.result);
}

for (const kind of ["input", "samples"]) {
  byId(kind).onchange = guarded(async () => {
    const [file] = byId(kind).files;
    const limit = Number(byId("uploads").dataset.limit);
    delete uploads[kind];
    if (!file) return;
    if (file.size > limit) throw new Error(`${file.name} is past the limit of ${limit / 1e9} GB; use \`pellucid run\``);
    byId("progress").textContent = `Reading ${file.name}…`;
    uploads[kind] = ask("upload", { name: file.name, kind }, file);
    const { columns } = await uploads[kind].finally(() => (byId("progress").textContent = ""));
    if (kind === "input") offerColumns(columns);
    byId("progress").textContent = `Uploaded ${file.name}.`;
  });
}

byId("source").onchange = ({ target: { value } }) =>
  value === "result" ? chooseSource(value, current.settings, current.columns) : chooseSource(value, value === "demo" ? { label: "bulk_labels" } : {});
byId("cancel").onclick = guarded(() => ask("cancel", {}, {}));
byId("run").onclick = guarded(async () => {
  const kind = byId("source").value;
  const uploaded = async () => ({ input: (await uploads.input)?.key, samples: (await uploads.samples)?.key });
  const source = kind === "upload" ? await uploaded() : { [kind]: current?.result ?? "" };
  await follow(await ask("run", {}, { source, settings: chosenSettings() }));
});
