// Puts the data into the page, and keeps all its parts on the chosen policy.

const data = JSON.parse(byId("data").textContent);
const [OTHER, DIMMED] = ["#8b95a5", "#8b95a533"];
const RUNS_LISTED = 50;
const timeline = new Timeline();
let chosen = 0;
let matching = null;
let critical = new Set();
let pointAt = () => undefined;

/** Colours jobs by their commands' first words: as many as tell the most groups apart without running out of colours. */
function groupJobs() {
  const words = data.commands.map((command) => command.slice(0, 200).split(/\s+/));
  let best = [];
  for (let length = 1, groups = 0; length <= 4; length++) {
    const labels = words.map((list) => list.slice(0, length).join(" "));
    const distinct = new Set(labels).size;
    const mostlyAlone = distinct > Math.max(labels.length / 2, PALETTE.length);
    if (length > 1 && (mostlyAlone || (groups > 1 && distinct > PALETTE.length))) break;
    if (distinct > groups) [best, groups] = [labels, distinct];
  }
  const sizes = new Map();
  for (const label of best) sizes.set(label, (sizes.get(label) ?? 0) + 1);
  const names = [...sizes.keys()].sort((a, b) => sizes.get(b) - sizes.get(a)).slice(0, PALETTE.length);
  const legend = names.map((name, index) => [name.slice(0, 50), PALETTE[index]]);
  if (sizes.size > names.length) legend.push(["others", OTHER]);
  return { legend, colours: best.map((label) => PALETTE[names.indexOf(label)] ?? OTHER) };
}

const groups = groupJobs();
const runs = () => data.runs[chosen];
const matches = (run) => !matching || matching[runs().job[run]];
const colourOf = (run) => (matches(run) ? groups.colours[runs().job[run]] : DIMMED);
const nameOf = (policy) => policy.policy + (policy.simulated ? "" : " (as it ran)");
const percent = (share) => `${Math.round(100 * share)}%`;

const overBound = (policy) => (policy.lower_bound_s > 0 ? (policy.makespan_s / policy.lower_bound_s).toFixed(2) + "×" : "–");

function showPolicies() {
  const columns = [["Finishes in", "makespan_s", duration], ["Mean response", "mean_response_s", duration],
    ["Energy", "energy_j", energy], ["Total imbalance", "total_imbalance_s", duration]]
    .map(([heading, field, format]) => ({ heading, field, format, most: Math.max(...data.policies.map((policy) => policy[field])) }))
    .filter((column) => column.most > 0);
  const rows = data.policies.map((policy) => [element("button", {}, nameOf(policy)), overBound(policy),
    ...columns.map(({ field, format, most }) => bar(format(policy[field]), policy[field] / most))]);
  fillTable("policies", ["Policy", "Over bound", ...columns.map((column) => column.heading)], rows)
    .forEach((row, index) => { row.onclick = () => choose(index); });
  byId("comparison").hidden = data.policies.length < 2;
}

function showFigures(policy) {
  const busy = policy.devices.reduce((sum, device) => sum + device.busy_s, 0) / policy.devices.length / policy.makespan_s;
  const figures = [["Finishes in", duration(policy.makespan_s), `${overBound(policy)} the lower bound`],
    ["Mean response", duration(policy.mean_response_s), `of ${count(data.commands.length)} jobs`],
    ["Devices busy", percent(busy || 0), `of the time, across ${count(policy.devices.length)}`],
    ["Energy", energy(policy.energy_j), policy.energy_j ? "estimated, with idle power" : "no watts were given"]];
  byId("figures").replaceChildren(...figures.map(([name, value, remark]) =>
    element("div", { className: "figure" }, element("span", {}, name), element("b", {}, value), element("span", {}, remark))));
  byId("warnings").textContent = policy.notices.join("\n");
  byId("accuracy").textContent = policy.range_coverage === null ? "No job was predicted from earlier runs."
    : `The median error is ${percent(policy.median_prediction_error)}, and the 80% range held ${percent(policy.range_coverage)} of the times.`;
}

/** Many devices are summed up by kind. */
function showDevices(policy) {
  const byKind = policy.devices.length > 24;
  const totals = new Map();
  for (const device of policy.devices) {
    const name = byKind ? device.kind : device.name;
    const total = totals.get(name) ?? { count: 0, runs: 0, busy_s: 0, idle_s: 0, energy_j: 0 };
    for (const field in total) total[field] += device[field] ?? 1;
    totals.set(name, total);
  }
  const most = Math.max(...[...totals.values()].map((total) => total.energy_j));
  fillTable("devices", [byKind ? "Kind" : "Device", "Runs", "Busy", "Idle", ...(most ? ["Energy (estimated)"] : [])],
    [...totals].map(([name, total]) => [byKind ? `${name} × ${count(total.count)}` : name, count(total.runs),
      bar(duration(total.busy_s), total.busy_s / total.count / policy.makespan_s), duration(total.idle_s),
      ...(most ? [bar(energy(total.energy_j), total.energy_j / most)] : [])]));
}

function describe(run) {
  const { job, device, start, time, predicted, completed, modelled } = runs();
  return { number: data.numbers[job[run]], command: data.commands[job[run]], device: data.policies[chosen].devices[device[run]].name,
    start: start[run], time: time[run], predicted: predicted[run] || null,
    remark: !completed[run] ? "did not succeed" : [critical.has(data.numbers[job[run]]) && "on the critical path", modelled[run] && "time is predicted"].filter(Boolean).join("; ") };
}

function showRuns() {
  const found = [...runs().job.keys()].filter(matches).sort((a, b) => runs().time[b] - runs().time[a]);
  byId("matches").textContent = `${count(Math.min(found.length, RUNS_LISTED))} of ${count(found.length)}${matching ? " that match" : ""}`;
  fillTable("runs", ["Job", "Command", "Device", "Start", "Took", "Predicted", ""], found.slice(0, RUNS_LISTED).map(describe).map((run) =>
    [String(run.number), element("td", { className: "command", title: run.command }, run.command), run.device, duration(run.start),
      duration(run.time), run.predicted ? duration(run.predicted) : "–", run.remark]));
}

function runsAsCsv() {
  // A leading quote mark keeps a spreadsheet from running the text as a formula.
  const text = (value) => `"${/^[=+\-@\t\r']/.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
  const rows = [...runs().job.keys()].map(describe).map((run) =>
    [run.number, text(run.command), text(run.device), run.start, run.time, run.predicted ?? "", run.remark].join(","));
  return ["job,command,device,start,seconds,predicted_seconds,remark", ...rows, ""].join("\n");
}

function drawCharts() {
  timeline.draw();
  drawImbalance(byId("imbalance"), data.policies, chosen);
  pointAt = drawPredictions(byId("predictions"), runs(), colourOf);
}

function choose(index) {
  chosen = index;
  const policy = data.policies[index];
  critical = new Set(policy.critical_path);
  timeline.underlined = (run) => critical.has(data.numbers[runs().job[run]]);
  byId("critical").hidden = critical.size === 0;
  [...byId("policies").tBodies[0].rows].forEach((row, at) => row.classList.toggle("selected", at === index));
  for (const label of document.querySelectorAll(".chosen")) label.textContent = nameOf(policy);
  showFigures(policy);
  showDevices(policy);
  showRuns();
  timeline.show(policy, runs(), colourOf);
  drawCharts();
}

function explainOnHover(canvas, find) {
  const tip = byId("tip");
  canvas.addEventListener("pointerleave", () => { tip.hidden = true; });
  canvas.addEventListener("pointermove", (event) => {
    const found = find(event.offsetX, event.offsetY);
    tip.hidden = found === undefined;
    if (tip.hidden) return;
    const run = describe(found);
    tip.textContent = `Job ${run.number}: ${run.command.slice(0, 400)}\nOn ${run.device} from ${duration(run.start)}, for ${duration(run.time)}`
      + (run.predicted ? `; predicted ${duration(run.predicted)}` : "") + (run.remark ? `; ${run.remark}` : "");
    tip.style.left = Math.max(4, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + "px";
    tip.style.top = Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4) + "px";
  });
}

document.title = `${data.title} – Evenkeel`;
byId("title").textContent = data.title;
byId("notes").textContent = data.notes.join(" ");
byId("legend").append(...groups.legend.map(([name, colour]) => element("span", {}, element("i", { style: `background: ${colour}` }), name)));
byId("filter").oninput = (event) => {
  const wanted = event.target.value.toLowerCase();
  matching = wanted ? data.commands.map((command) => command.toLowerCase().includes(wanted)) : null;
  timeline.stressed = matching && matches;
  showRuns();
  drawCharts();
};
byId("export").onclick = () => {
  const href = URL.createObjectURL(new Blob([runsAsCsv()], { type: "text/csv" }));
  element("a", { href, download: `${data.policies[chosen].policy}-runs.csv` }).click();
};
explainOnHover(byId("timeline"), (x, y) => timeline.runAt(x, y));
explainOnHover(byId("predictions"), (x, y) => pointAt(x, y));
addEventListener("resize", drawCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
showPolicies();
choose(0);
