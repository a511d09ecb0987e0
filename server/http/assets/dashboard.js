// Polls the server's own routes. Whatever comes from them enters the page as text, never as markup.
"use strict";

const PERIOD_MS = 2000;
const POINTS = 90;
const READ_ROUTE = /route="(POST \/(batch_get|select|query|events\/(read|page|aggregate))?|GET \/tables\/.*\/keys\/.*|M?GET|EXISTS|STRLEN|EXEC)"/;

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function fillTable(id, heading, rows, otherwise) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  byId(id).replaceChildren(
    ...(rows.length ? [row("th", heading), ...rows.map((cells) => row("td", cells))] : [row("th", [otherwise])]));
}

const count = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 1 : 0 });
const percent = (share) => `${count(100 * share)}%`;
const duration = (s) => s < 0.001 ? `${count(s * 1e6)} µs` : s < 1 ? `${count(s * 1e3)} ms` : `${count(s)} s`;

function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${count(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

async function ask(path, request) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(path, {
    method: request ? "POST" : "GET",
    body: request && JSON.stringify(request),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(15000),
  });
  byId("login").hidden = reply.status !== 401;
  if (!reply.ok) throw new Error((await reply.json()).error.message);
  return reply;
}

// Charts

/** The counters of /metrics, with the histograms of all routes that read added up. */
function parseMetrics(text) {
  const sample = { at: performance.now(), values: new Map(), buckets: new Map() };
  for (const [, name, labels, value] of text.matchAll(/^(\w+)(\{.*\})? (\S+)$/gm)) {
    if (!labels) {
      sample.values.set(name, Number(value));
    } else if (name === "cobble_request_duration_seconds_bucket" && READ_ROUTE.test(labels)) {
      const bound = Number(labels.match(/le="(.*)"/)[1].replace("+Inf", "Infinity"));
      sample.buckets.set(bound, (sample.buckets.get(bound) ?? 0) + Number(value));
    }
  }
  return sample;
}

/** What happened between two samples. A counter that fell was restarted. */
function between(before, after) {
  const rise = (kind, key) => Math.max(0, (after[kind].get(key) ?? 0) - (before[kind].get(key) ?? 0));
  const seconds = (after.at - before.at) / 1000;
  const reads = rise("buckets", Infinity);
  function quantile(share) {
    let [low, below] = [0, 0];
    for (const bound of after.buckets.keys()) {
      const within = rise("buckets", bound);
      if (reads && within >= share * reads) {
        return bound === Infinity ? low : low + ((bound - low) * (share * reads - below)) / (within - below);
      }
      [low, below] = [bound, within];
    }
    return NaN;
  }
  return { reads: reads / seconds, quantile, rate: (name) => rise("values", name) / seconds };
}

function cacheHits({ rate }) {
  const hits = rate("cobble_cache_hits_total");
  return hits / (hits + rate("cobble_cache_misses_total"));
}

const charts = [
  { title: "Reads a second", format: count, lines: { "": (step) => step.reads } },
  { title: "Read latency in this server", format: duration,
    lines: { p50: (step) => step.quantile(0.5), p99: (step) => step.quantile(0.99) } },
  { title: "Cache hits", format: percent, top: 1, lines: { "": cacheHits } },
  { title: "Hedges a second", format: count, inCluster: true,
    lines: { sent: (step) => step.rate("cobble_hedges_sent_total"), won: (step) => step.rate("cobble_hedges_won_total") } },
];
const steps = [];
let lastSample;

function drawChart({ title, format, top, lines }) {
  const series = Object.entries(lines).map(([label, pick]) => [label, steps.map(pick)]);
  const most = top ?? Math.max(0, ...series.flatMap(([, values]) => values.filter(Number.isFinite)));
  const span = Math.max(steps.length - 1, 5);
  const vector = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const picture = vector("svg");
  picture.setAttribute("viewBox", `0 0 ${span} 1`);
  picture.setAttribute("preserveAspectRatio", "none");
  const figures = element("div", "figures");
  series.forEach(([label, values], index) => {
    const path = picture.appendChild(vector("path"));
    path.setAttribute("class", `line${index}`);
    path.setAttribute("d", values.map((value, at) => !Number.isFinite(value) ? "" :
      `${Number.isFinite(values[at - 1]) ? "L" : "M"}${span + 1 - values.length + at} ${1 - value / (most || 1)}`).join(""));
    const last = values.at(-1);
    figures.append(element("span", `line${index}`, Number.isFinite(last) ? format(last) : "–", " ", element("small", "", label)));
  });
  const scale = element("div", "scale", element("span", "", `last ${(span * PERIOD_MS) / 1000} s`),
    element("span", "", most ? `0 to ${format(most)}` : ""));
  return element("section", "card", element("h2", "", title), figures, picture, scale);
}

function showCharts(metrics, inCluster) {
  const sample = parseMetrics(metrics);
  if (lastSample && steps.push(between(lastSample, sample)) > POINTS) steps.shift();
  lastSample = sample;
  byId("charts").replaceChildren(...charts.filter((chart) => inCluster || !chart.inCluster).map(drawChart));
}

// The store

let tables = [];

function showTables() {
  const versions = (table) => [table.version, table.previous_version && `${table.previous_version} kept`,
    table.next_version && `${table.next_version} begun`].filter(Boolean).join(", ");
  const partitions = (table) => table.options.partitions +
    (table.unavailable_partitions ? `, ${table.unavailable_partitions} unavailable` : "");
  fillTable("tables", ["Name", "Type", "Version", "Partitions", "Keys", "Live", "On disk"],
    tables.map((table) => [table.name, table.options.type, versions(table), partitions(table),
      table.options.type === "events" ? "–" : count(table.keys), bytes(table.live_bytes), bytes(table.file_bytes)]),
    "There are none yet. `cobble import` makes one.");
  const choice = byId("table");
  if (String([...choice.options].map((option) => option.value)) !== String(tables.map((table) => table.name))) {
    const chosen = choice.value;
    choice.replaceChildren(...tables.map(({ name }) => new Option(name, name, false, name === chosen)));
  }
}

function partitionMap(node, table) {
  const cells = Array.from({ length: table.options.partitions }, () => element("i", ""));
  for (const copy of node.copies.filter((each) => each.table === table.name && each.version === table.version)) {
    const state = node.state === "down" ? "lagging" : copy.state !== "serving" ? copy.state
      : copy.leaving ? "leaving" : copy.lag ? "behind" : "serving";
    Object.assign(cells[copy.partition], { className: state,
      title: `partition ${copy.partition}: ${copy.state}, ${copy.lag} entries behind` });
  }
  return element("div", "", ...cells);
}

function showNodes(nodes) {
  byId("cluster").hidden = !nodes.length;
  const table = tables.find(({ name }) => name === byId("table").value);
  fillTable("nodes", ["Node", "Zone", "State", "Lag", "On disk", table ? `Partitions of ${table.name}, chosen below` : ""],
    nodes.map((node) => [node.name, node.zone, node.state, node.lag_ms ? duration(node.lag_ms / 1000) : "none",
      bytes(node.file_bytes), table ? partitionMap(node, table) : ""]), "");
}

async function showPillar(isUsed) {
  byId("pillar").hidden = !isUsed;
  if (!isUsed) return;
  const pillar = await (await ask("pillar/status")).json();
  byId("documents").textContent = [`${count(pillar.documents)} documents`, `${count(pillar.rejects)} rejects`,
    ...pillar.subsets.map((subset) => `${count(subset.members)} in ${subset.name}`)].join(" · ");
  fillTable("queues", ["Destination", "Queued", "Oldest"], pillar.queues.map((queue) =>
    [queue.destination, count(queue.depth), queue.depth ? duration(queue.age_ms / 1000) : "–"]), "No subset is set.");
}

async function showSplits() {
  const names = tables.filter((table) => table.options.type === "events").map((table) => table.name);
  byId("events").hidden = !names.length;
  const rows = [];
  for (const table of names) {
    const { splits } = await (await ask("events/splits", { table })).json();
    rows.push(...splits.sort((a, b) => b.bytes - a.bytes).slice(0, 10).map((split) =>
      [table, split.id, split.state, bytes(split.bytes), split.child_bytes.length]));
  }
  fillTable("splits", ["Table", "Widest IDs", "State", "Size", "Children"], rows, "No bucket has been split.");
}

async function refresh() {
  let problems = [];
  let state = "unreachable";
  try {
    const status = await (await ask("status")).json();
    ({ tables, problems } = status);
    state = status.ready ? "ready" : "not ready";
    byId("identity").textContent = [status.release, `${status.role} ${status.node}`, status.zone && `zone ${status.zone}`,
      status.cache_capacity_bytes && `cache ${bytes(status.cache_used_bytes)} of ${bytes(status.cache_capacity_bytes)}`,
    ].filter(Boolean).join(" · ");
    showTables();
    showNodes(status.nodes);
    showCharts(await (await ask("metrics")).text(), status.role !== "stand-alone");
    await showPillar(lastSample.values.has("cobble_pillar_documents"));
    await showSplits();
  } catch (error) {
    if (byId("login").hidden) problems.push(error.message);
    else state = sessionStorage.getItem("token") ? "wrong token" : "needs a token";
  }
  Object.assign(byId("state"), { textContent: state, className: state === "ready" ? "ready" : "" });
  byId("problems").hidden = !problems.length;
  byId("problems").replaceChildren(...problems.map((problem) => element("li", "", problem)));
  setTimeout(refresh, PERIOD_MS);
}

/** The reply's own text: parsing it would round large numbers. */
async function lookUp(table, key) {
  const { type, hash_keys: hashed } = tables.find(({ name }) => name === table)?.options ?? {};
  const request = type === "events" ? { table, id: key, page_size: 20 }
    : { table, [hashed && !/^[0-9a-f]{32}$/.test(key) ? "urls" : "keys"]: [key], ...(type === "pages" && { vectors: false }) };
  const text = await (await ask(type === "events" ? "events/read" : "batch_get", request)).text();
  return text.length > 1e5 ? `${text.slice(0, 1e5)}… and ${count(text.length - 1e5)} more characters` : text;
}

byId("lookup").addEventListener("submit", async (event) => {
  event.preventDefault();
  const textContent = await lookUp(byId("table").value, byId("key").value).catch((error) => error.message);
  Object.assign(byId("value"), { textContent, hidden: false });
});

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
});

refresh();
