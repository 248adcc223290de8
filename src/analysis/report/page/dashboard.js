// Asks the server for the state each second, and shows it.

const JOBS_ON_A_PAGE = 50;
const token = new URLSearchParams(location.search).get("token");
const timeline = new Timeline();
const chosen = { batch: null, job: null };
const shown = new Map();
let bookings = [];

async function ask(path) {
  const response = await fetch(path, { headers: { Authorization: "Bearer " + token } });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** What has not changed is left alone, so that it keeps its focus and selection. */
function changed(id, value) {
  const text = JSON.stringify(value);
  return shown.get(id) !== text && shown.set(id, text);
}

function choose(what, value) {
  chosen[what] = value;
  if (what === "batch") byId("first").value = 1;
  refresh().then(() => byId(what).scrollIntoView({ block: "nearest" }));
}

const chooser = (what, value) => element("button", { onclick: () => choose(what, value) }, String(value));
const command = (text) => element("td", { className: "command", title: text }, text);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const jobsIn = (batch) => sum(Object.values(batch.counts), Number);

function showFigures({ devices, batches }) {
  const online = devices.filter((device) => device.online);
  const powered = online.filter((device) => device.watts);
  const eta = Math.max(0, ...batches.map((batch) => batch.eta_s));
  byId("figures").replaceChildren(...[
    [`${sum(online, (device) => device.used_slots)} of ${sum(online, (device) => device.slots)}`, "slots in use"],
    [count(sum(batches, (batch) => batch.counts.queued)), "jobs waiting"],
    [eta ? duration(eta) : "–", "until the last batch ends"],
    [powered.length ? `${significant(sum(powered, (device) => device.watts))} W` : "–",
      powered.length && powered.every((device) => device.watts_measured) ? "measured power" : "estimated power"],
  ].map(([value, label]) => element("div", { className: "figure" }, element("b", {}, value), element("span", {}, label))));
}

function showPlan({ devices }) {
  const places = new Map(devices.map((device, index) => [device.name, index]));
  bookings = bookings.filter((booking) => places.has(booking.device)).sort((a, b) => a.starts_in_s - b.starts_in_s);
  const start = bookings.map((booking) => Math.max(booking.starts_in_s, 0));
  const time = bookings.map((booking) => booking.time_s + Math.min(booking.starts_in_s, 0));
  const runs = { start, time, device: bookings.map((booking) => places.get(booking.device)), completed: bookings.map(() => true) };
  const colourOf = (run) => PALETTE[parseInt(bookings[run].job) % PALETTE.length] + (bookings[run].running ? "" : "77");
  const zoomed = timeline.span < timeline.whole && [timeline.from, timeline.span];
  timeline.show({ devices, makespan_s: Math.max(1, ...start.map((from, run) => from + time[run])), lower_bound_s: -Infinity }, runs, colourOf);
  if (zoomed) timeline.view(...zoomed);
}

function showDevices({ devices }) {
  fillTable("devices", ["Device", "State", "Slots in use", "Others' load", "Delay", "Power"], devices.map((device) => [
    device.name, device.state, bar(`${device.used_slots} / ${device.slots}`, Math.min(device.used_slots / device.slots, 1)),
    device.load ? device.load.run_queue.toFixed(1) : "–", device.delay.toFixed(2) + "×",
    device.watts ? `${significant(device.watts)} W, ${device.watts_measured ? "measured" : "estimated"}` : "–"]));
}

function showBatches({ batches }) {
  const time = (batch) => (batch.ended ? "took " + duration(batch.elapsed_s)
    : batch.waiting_for ?? `${batch.eta_is_guess ? "perhaps" : "about"} ${duration(batch.eta_s)} left`);
  if (!changed("batches", batches.map((batch) => [batch.batch, batch.counts, time(batch)]))) return;
  fillTable("batches", ["Batch", "Done", "Failed", "Time", "First command"], batches.map((batch) => [
    chooser("batch", batch.batch), bar(`${count(batch.counts.done)} / ${count(jobsIn(batch))}`, batch.counts.done / jobsIn(batch)),
    count(batch.counts.failed), time(batch), command(batch.command)]));
}

function showJobs(jobs) {
  byId("batch").hidden = false;
  byId("batch-title").textContent = "Batch " + chosen.batch;
  byId("later").disabled = jobs.length < JOBS_ON_A_PAGE;
  if (!changed("jobs", jobs)) return;
  fillTable("jobs", ["Job", "State", "Device", "Predicted", "Elapsed", "Command"], jobs.map((job) => {
    const last = job.attempts.at(-1);
    return [chooser("job", job.id), job.state, last?.device ?? "", last ? duration(last.predicted_s) : "",
      last ? duration(last.elapsed_s) : "", command(job.command)];
  }));
}

function showJob(job) {
  byId("job").hidden = false;
  byId("job-title").textContent = "Job " + chosen.job;
  for (const part of ["why", "out", "err"]) {
    if (changed(part, job[part])) byId(part).textContent = job[part];
  }
}

async function refresh() {
  try {
    const state = await ask("state");
    bookings = state.bookings;
    for (const show of [showFigures, showPlan, showDevices, showBatches]) show(state);
    if (chosen.batch) showJobs(await ask(`jobs?id=${chosen.batch}.${Math.max(parseInt(byId("first").value) || 1, 1)}`));
    if (chosen.job) showJob(await ask("job?id=" + chosen.job));
    byId("trouble").textContent = "";
  } catch (failure) {
    byId("trouble").textContent = "Not up to date: " + failure.message;
  }
}

function turnPage(pages) {
  byId("first").value = Math.max(Number(byId("first").value) + pages * JOBS_ON_A_PAGE, 1);
  refresh();
}

async function keepFresh() {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, 1000);
}

const bookingAt = (event) => timeline.rows && bookings[timeline.runAt(event.offsetX, event.offsetY)];
byId("timeline").addEventListener("pointermove", (event) => {
  const booking = bookingAt(event);
  event.target.title = booking ? `Job ${booking.job}, about ${duration(booking.time_s)}` : "";
});
byId("timeline").onclick = (event) => bookingAt(event) && choose("job", bookingAt(event).job);
byId("earlier").onclick = () => turnPage(-1);
byId("later").onclick = () => turnPage(1);
byId("first").onchange = refresh;
keepFresh();
