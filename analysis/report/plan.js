/* global charts, data, el, figureText, heatSection, paretoSection, parts, points, show,
   tableSection */

// The reverse question: the fleet is given, and the traffic is searched.
const isForTraffic = data.kind === 'max_traffic';

const poolText = (fleet, pool) =>
  `${fleet[`${pool}.units`]}\u00a0×\u00a0EP${fleet[`${pool}.ep`]} +${fleet[`${pool}.redundant_experts`]}`;
const poolKey = (pool, label) => ({
  field: pool,
  label,
  rank: (point) => point[`${pool}.units`] * point[`${pool}.ep`],
});
const fleetKeys = [poolKey('prefill', 'Prefill'), poolKey('decode', 'Decode')];
for (const point of points) {
  for (const {field} of fleetKeys) point[field] = poolText(point, field);
}

const planView = {
  keys: isForTraffic ? [{field: 'scale', label: 'workload.scale'}] : fleetKeys,
  isSimulated: () => true,
  meetsSlo: (point) => point.meets_slo,
  isMarked: (point) => point.chosen,
  marked: 'the answer',
  chosen: points.find((point) => point.chosen),
};

function planAnswer(chosen) {
  const [answer, ...reasons] = data.explanation.map(show.sentence);
  const limit = show.sentence(`The limit: ${data.limit.replace(/_/g, ' ')}`);
  if (!chosen) return parts.verdict(false, 'The SLO is out of reach', answer, limit, ...reasons);
  const pool = (name) => `${show.counted(data[name].units, `${name} unit`)} of EP${data[name].ep}`;
  const headline = isForTraffic
    ? `This fleet carries up to ${show.number(data.max_traffic.requests_per_s)} requests a second`
    : `${show.counted(data.nodes, 'node')}: ${pool('prefill')} and ${pool('decode')}`;
  return [
    parts.verdict(true, headline, answer, limit, ...reasons),
    parts.tiles([
      ['Nodes', show.count(data.nodes), `${show.dollars(data.cost_per_hour)} per hour`],
      ['Cost', figureText(chosen, 'cost_per_million_output_tokens'), 'per 1M output tokens'],
      ['Within SLO', figureText(chosen, 'slo.attainment'), 'of requests'],
      ['TTFT p99', figureText(chosen, 'ttft_ms.p99'), 'time to first token'],
      ['TPOT p99', figureText(chosen, 'tpot_ms.p99'), 'time per output token'],
      ['Output speed', figureText(chosen, 'speed_per_user'), 'tokens/s per user'],
    ]),
  ];
}

function sensitivitySection(chosen) {
  const others = data.sensitivity.filter((each) => each.slowdown !== 1);
  if (!chosen || others.length === 0) return null;
  const pace = (slowdown) =>
    slowdown === 1
      ? 'As modelled'
      : `${show.percent(Math.abs(slowdown - 1))} ${slowdown > 1 ? 'slower' : 'faster'}`;
  const columns = isForTraffic
    ? {'workload.scale': (each) => String(each.scale)}
    : {
        Nodes: (each) => show.count(each.nodes),
        'Cost per hour': (each) => show.dollars(each.cost_per_hour),
        Prefill: (each) => poolText(each, 'prefill'),
        Decode: (each) => poolText(each, 'decode'),
      };
  const rows = [{...chosen, slowdown: 1, feasible: true}, ...others]
    .sort((a, b) => a.slowdown - b.slowdown)
    .map((each) => [
      pace(each.slowdown),
      ...Object.values(columns).map((text, i) =>
        each.feasible ? text(each) : i ? '–' : 'out of reach',
      ),
    ]);
  return parts.section(
    'If steps are slower or faster',
    isForTraffic ? '' : 'A pool is written as units × EP size + redundant experts.',
    el('div.card', parts.table(['Steps', ...Object.keys(columns)], rows)),
  );
}

// The candidates within the SLO that no other beats in both cost and speed.
function frontOfCandidates() {
  const cost = (point) => point.cost_per_million_output_tokens;
  const cheapestFirst = points
    .filter((each) => each.meets_slo && cost(each) > 0)
    .sort((a, b) => cost(a) - cost(b) || b.speed_per_user - a.speed_per_user);
  const front = [];
  for (const point of cheapestFirst) {
    if (front.every((other) => point.speed_per_user > other.speed_per_user)) front.push(point);
  }
  return front;
}

const missText = (point) =>
  point.meets_slo
    ? ''
    : `misses: ${point.limit.replace(/_/g, ' ')}${point.stopped_early ? ' (stopped early)' : ''}`;
const candidate = isForTraffic ? 'rate' : 'fleet';

parts.page(
  'plan',
  data.name,
  `${show.counted(points.length, candidate)} simulated`,
  planAnswer(planView.chosen),
  parts.warnings(data.warnings),
  sensitivitySection(planView.chosen),
  points.length > 0 && [
    paretoSection(planView, frontOfCandidates()),
    heatSection(planView, planView.keys, planView.chosen || points[0]),
    tableSection(planView, `Every ${candidate} simulated`, missText),
  ],
  data.scenario && parts.scenario('The answer as a scenario', data.scenario),
);
charts.drawAll();
