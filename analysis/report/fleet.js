/* global data, el, parts, show */
/* exported charted, fleetSection, hasRole, hueAt, listOf, nodeCount, poolTotalsCard, sentence */

// A run's models and pools.

const summary = data.summary;
// The pools of the short forms are named by their roles, which are not users' words.
const pools = data.pools.map((pool) => ({
  ...summary.pools[pool.name],
  ...pool,
  label: data.has_named_pools ? pool.name : pool.name[0].toUpperCase() + pool.name.slice(1),
}));
const models = Object.keys(summary.models)
  .sort((a, b) => data.models.indexOf(a) - data.models.indexOf(b))
  .map((name) => ({...summary.models[name], name, label: name}));
const hasSeveralModels = models.length > 1;
const hasRole = (role) => pools.some((pool) => pool.role === role);

const hueAt = (index) =>
  pools.length === 1
    ? 'violet'
    : ['blue', 'teal', 'amber', 'violet', 'rose', 'olive', 'brown', 'cyan'][index];

// Those that have lines in the charts.
const withLines = (lines, all) =>
  lines.map(({name, series}, index) => ({
    ...all.find((each) => each.name === name),
    series,
    hue: hueAt(index),
  }));
const charted = {
  pools: withLines(data.over_time.pools, pools),
  models: withLines(data.over_time.models, models),
};

const nodeCount = (nodes) => (Number.isInteger(nodes) ? show.count(nodes) : show.mean(nodes));

// A user's name keeps its case at the start of a sentence.
function sentence(text) {
  const isName = data.has_named_pools && pools.some(({name}) => text.startsWith(`${name} `));
  return isName ? text[0] + show.sentence(text).slice(1) : show.sentence(text);
}

function listOf(names, noun) {
  const distinct = [...new Set(names)];
  if (distinct.length > 4) return `${distinct.length} ${noun}`;
  return [distinct.slice(0, -1).join(', '), ...distinct.slice(-1)].filter(Boolean).join(' and ');
}

const words = (...texts) => el('span.words', texts);

// Each column is [heading, the cell of an item], or false to leave it out.
function tableOf(items, columns) {
  const shown = columns.filter(Boolean);
  return parts.table(
    shown.map(([heading]) => heading),
    items.map((item) => shown.map(([, cell]) => cell(item))),
  );
}

const serviceColumns = [
  ['Requests', (each) => show.count(each.requests.arrived)],
  ['Within SLO', (each) => show.percent(each.slo.attainment)],
  ['TTFT p99', (each) => show.ms(each.ttft_ms.p99)],
  ['TPOT p99', (each) => show.ms(each.tpot_ms.p99)],
];

function modelVerdict({requests, overloaded, slo}) {
  if (requests.arrived === 0) return words('No requests');
  if (slo.met) return el('span.met', 'Met');
  return el('span.failed', overloaded ? 'Overloaded' : 'Missed');
}

const modelsCard = () =>
  parts.card(
    'Models',
    'Each must meet the SLO by itself',
    tableOf(models, [
      ['Model', (model) => words(model.name)],
      ['SLO', modelVerdict],
      ...serviceColumns,
      ['Mean GPUs', (model) => show.mean(model.gpus.mean)],
      ['Peak GPUs', (model) => show.count(model.gpus.peak)],
      ['Cost', (model) => show.dollars(model.money.cost)],
      ['Per 1M output', (model) => show.dollars(model.money.cost_per_million_output_tokens)],
      models.some((model) => model.money.revenue !== null) && [
        'Revenue',
        (model) => show.dollars(model.money.revenue),
      ],
    ]),
    models
      .filter((model) => !model.slo.met)
      .map((model) => el('p.note', el('strong', model.name), `: ${model.limit.explanation}.`)),
  );

const instanceText = (pool) => `${pool.layout} ${pool.gpu}`;
const unitsText = ({peak, mean}) =>
  peak - mean < 0.005 ? show.count(peak) : `${show.mean(mean)}, peak ${show.count(peak)}`;

const poolsCard = () =>
  parts.card(
    'Pools',
    'Each with the requests that passed through it, and their whole latencies',
    tableOf(pools, [
      ['Pool', (pool) => words(pool.name, pool.serves && el('p.note', pool.serves))],
      hasSeveralModels && ['Model', (pool) => words(pool.model)],
      hasRole('decode') && ['Role', (pool) => words(pool.role)],
      ['Instance', (pool) => words(instanceText(pool))],
      ['Instances', (pool) => unitsText(pool.units)],
      ...serviceColumns,
      ['Cost', (pool) => show.dollars(pool.cost)],
    ]),
  );

const inventoryCard = () =>
  parts.card(
    'Inventory',
    '',
    tableOf(Object.entries(summary.inventory), [
      ['GPU', ([gpu]) => gpu],
      ['In stock', ([, type]) => show.count(type.gpus)],
      ['Peak in use', ([, type]) => show.count(type.peak)],
      ['Mean in use', ([, type]) => show.mean(type.mean)],
      ['Share in use', ([, type]) => show.percent(type.mean / type.gpus)],
    ]),
  );

const fleetSection = () =>
  (data.has_named_pools || summary.inventory) &&
  parts.section(
    'The fleet',
    '',
    hasSeveralModels && modelsCard(),
    data.has_named_pools && poolsCard(),
    summary.inventory && inventoryCard(),
  );

// For the totals.
const poolTotalsCard = () =>
  parts.card(
    'Pools',
    '',
    tableOf(pools, [
      ['Pool', (pool) => words(pool.label)],
      data.has_named_pools ? ['Software', (pool) => pool.software] : ['Instance', instanceText],
      ['Mean nodes', (pool) => show.mean(pool.nodes.mean)],
      ['Peak nodes', (pool) => nodeCount(pool.nodes.peak)],
      ['Tokens/s per node', (pool) => show.count(pool.tokens_per_s_per_node)],
      ['Tokens per GPU in a step', (pool) => show.number(pool.mean_batch_per_gpu)],
      ['Mean step', (pool) => show.ms(pool.mean_step_ms)],
      data.has_named_pools && ['Busy', (pool) => show.percent(pool.busy_share)],
      ['Expert imbalance', (pool) => show.number(pool.expert_imbalance)],
      ['Cost', (pool) => show.dollars(pool.cost)],
    ]),
  );
