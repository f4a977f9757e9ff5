/* global data, el, figureText, frontierSection, paretoSection, parts, points, show,
   tableSection */

// The reverse question: the fleet is given, and the traffic is searched.
const isForTraffic = data.kind === 'max_traffic';

const contenderText = (fleet) => `${fleet.mode} on ${fleet.gpu}`;
for (const point of points) point.contender = contenderText(point);
const fleetKey = {field: 'fleet', label: 'Fleet', isProse: true, rank: (point) => point.gpus};

const planView = {
  keys: [isForTraffic ? {field: 'scale', label: 'workload.scale'} : fleetKey],
  isSimulated: () => true,
  meetsSlo: (point) => point.meets_slo,
  isMarked: (point) => point.chosen,
  marked: 'the answer',
  hasSlo: true,
  chosen: points.find((point) => point.chosen),
};

const sizeText = (fleet) =>
  Number.isInteger(fleet.nodes) && !data.pools
    ? show.counted(fleet.nodes, 'node')
    : show.counted(fleet.gpus, 'GPU');

function purchase() {
  const toBuy = data.to_buy;
  if (!toBuy) return null;
  const headline = toBuy.feasible
    ? `Buy ${sizeText(toBuy)}, for ${show.dollars(toBuy.cost_per_hour)} per hour`
    : 'No fleet to buy was found';
  return parts.verdict(toBuy.feasible, headline, toBuy.feasible && toBuy.fleet, toBuy.explanation);
}

function plannedText() {
  if (isForTraffic) {
    const rate = show.number(data.max_traffic.requests_per_s);
    return `This fleet carries up to ${rate} requests a second`;
  }
  if (data.pools) return `Planned: ${sizeText(data)} on ${data.gpu}`;
  const pools = ['prefill', 'decode', 'colocated']
    .filter((name) => data[name])
    .map((name) => `${show.counted(data[name].units, `${name} instance`)} of ${data[name].layout}`);
  return `Planned: ${sizeText(data)}: ${pools.join(' and ')} on ${data.gpu}`;
}

function planAnswer(chosen) {
  const [answer, ...reasons] = data.explanation.map(show.sentence);
  const limit =
    data.limit !== 'none' && show.sentence(`The limit: ${data.limit.replace(/_/g, ' ')}`);
  if (!chosen) {
    const headline = data.stopped ? 'Stopped without an answer' : 'The SLO is out of reach';
    return parts.verdict(false, headline, answer, limit, ...reasons, ...data.notes);
  }
  return [
    purchase(),
    parts.verdict(true, plannedText(), answer, data.fleet, limit, ...reasons, ...data.notes),
    parts.tiles([
      ['GPUs', show.count(data.gpus), `${show.dollars(data.cost_per_hour)} per hour`],
      ['Cost', figureText(chosen, 'cost_per_million_output_tokens'), 'per 1M output tokens'],
      ['Within SLO', figureText(chosen, 'slo.attainment'), 'of requests'],
      ['TTFT p99', figureText(chosen, 'ttft_ms.p99'), 'time to first token'],
      ['TPOT p99', figureText(chosen, 'tpot_ms.p99'), 'time per output token'],
      ['Output speed', figureText(chosen, 'speed_per_user'), 'tokens/s per user'],
    ]),
  ];
}

// A row for each of `fleets`, named by `nameOf`.
function fleetsTable(heading, fleets, nameOf, moreColumns = {}) {
  const columns = isForTraffic
    ? {'workload.scale': (each) => String(each.scale)}
    : {
        'Cost per hour': (each) => show.dollars(each.cost_per_hour),
        ...moreColumns,
        GPUs: (each) => show.count(each.gpus),
        Fleet: (each) => el('span.wrapped', each.fleet),
      };
  const texts = Object.values(columns);
  const lacking = (each, i) =>
    i < texts.length - 1 ? '–' : el('span.wrapped', each.reason || 'out of reach');
  const rows = fleets.map((each) => [
    nameOf(each),
    ...texts.map((text, i) => (each.feasible ? text(each) : lacking(each, i))),
  ]);
  return el('div.card', parts.table([heading, ...Object.keys(columns)], rows));
}

const comparisonSection = () =>
  data.comparison.length > 1 &&
  parts.section(
    'Modes and GPUs',
    'The cheapest fleet found for each.',
    fleetsTable('Mode', data.comparison, contenderText, {
      'Over the best': (each) => `+${show.percent(each.cost_over_best - 1)}`,
    }),
  );

const offersSection = () =>
  data.offers &&
  parts.section(
    'Each pool by itself',
    'What it would need on each type of GPU.',
    fleetsTable('Pool', data.offers, (each) => `${each.pool} on ${each.gpu}`),
  );

function scheduleSection() {
  if (!data.schedule) return null;
  const pools = ['prefill', 'decode', 'colocated'].filter((name) => data[name]);
  const rows = data.schedule.hours.map((hour) => [
    hour.from,
    ...pools.map((name) => show.count(hour[name])),
  ]);
  const table = el('div.card', parts.table(['From', ...pools], rows));
  return parts.section('Instances by the hour', '', table);
}

const pace = ({slowdown}) =>
  slowdown === 1
    ? 'As modelled'
    : `${show.percent(Math.abs(slowdown - 1))} ${slowdown > 1 ? 'slower' : 'faster'}`;
const sensitivitySection = () =>
  planView.chosen &&
  data.sensitivity.length > 1 &&
  parts.section('If steps are slower or faster', '', fleetsTable('Steps', data.sensitivity, pace));

const missText = (point) =>
  point.meets_slo
    ? ''
    : `limit: ${point.limit.replace(/_/g, ' ')}${point.stopped_early ? ' (stopped early)' : ''}`;
const candidate = isForTraffic ? 'rate' : 'fleet';

parts.page(
  'plan',
  data.name,
  `${show.counted(points.length, candidate)} simulated`,
  planAnswer(planView.chosen),
  parts.premises(),
  parts.warnings(data.warnings),
  comparisonSection(),
  offersSection(),
  scheduleSection(),
  sensitivitySection(),
  frontierSection(
    'The curves are the step model’s, for fleets that are always full, and count input and output ' +
      'tokens. The plan was simulated, and lies lower since it keeps room for peaks.',
    planView.chosen,
  ),
  points.length > 0 && [
    paretoSection(
      planView,
      points.filter((point) => point.pareto),
    ),
    tableSection(planView, `Every ${candidate} simulated`, missText),
  ],
  data.scenario && parts.scenario('The answer as a scenario', data.scenario),
);
