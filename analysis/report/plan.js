/* global charts, data, el, figureText, heatSection, paretoSection, parts, points, show,
   tableSection */

const planView = {
  keys: [
    ['prefill.ep', 'Prefill EP'],
    ['prefill.units', 'Prefill units'],
    ['decode.ep', 'Decode EP'],
    ['decode.units', 'Decode units'],
  ].map(([field, label]) => ({field, label})),
  isSimulated: () => true,
  meetsSlo: (point) => point.meets_slo,
  isMarked: (point) => point.chosen,
  marked: 'the chosen fleet',
  chosen: points.find((point) => point.chosen),
};

function planAnswer(chosen) {
  const explanation = data.explanation && show.sentence(data.explanation);
  if (!data.feasible) return parts.verdict(false, 'No fleet meets the SLO', explanation);
  const pool = (name) => `${show.counted(data[name].units, `${name} unit`)} of EP${data[name].ep}`;
  return [
    parts.verdict(
      true,
      `${show.counted(data.nodes, 'node')}: ${pool('prefill')} and ${pool('decode')}`,
      explanation,
    ),
    chosen &&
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

function sensitivitySection() {
  if (!data.feasible || data.sensitivity.length === 0) return null;
  const planned = {
    slowdown: 1,
    feasible: true,
    nodes: data.nodes,
    'prefill.units': data.prefill.units,
    'decode.units': data.decode.units,
  };
  const pace = (slowdown) =>
    slowdown === 1
      ? 'As modelled'
      : `${show.percent(Math.abs(slowdown - 1))} ${slowdown > 1 ? 'slower' : 'faster'}`;
  const rows = [planned, ...data.sensitivity]
    .sort((a, b) => a.slowdown - b.slowdown)
    .map((each) =>
      each.feasible
        ? [
            pace(each.slowdown),
            show.count(each.nodes),
            show.count(each['prefill.units']),
            show.count(each['decode.units']),
          ]
        : [pace(each.slowdown), 'no fleet', '–', '–'],
    );
  return parts.section(
    'If steps are slower or faster',
    'The fleet that would then be needed.',
    el('div.card', parts.table(['Steps', 'Nodes', 'Prefill units', 'Decode units'], rows)),
  );
}

// The fleets within the SLO that no other beats in both cost and speed.
function frontOfFleets() {
  const cost = (point) => point.cost_per_million_output_tokens;
  const front = [];
  for (const point of points
    .filter((each) => each.meets_slo && cost(each) > 0)
    .sort((a, b) => cost(a) - cost(b) || b.speed_per_user - a.speed_per_user)) {
    if (front.length === 0 || point.speed_per_user > front[front.length - 1].speed_per_user)
      front.push(point);
  }
  return front;
}

parts.page(
  'plan',
  data.name,
  `${show.counted(points.length, 'fleet')} simulated`,
  planAnswer(planView.chosen),
  parts.warnings(data.warnings || []),
  sensitivitySection(),
  points.length > 0 && [
    paretoSection(planView, frontOfFleets(), 'The cost is the whole fleet’s.'),
    heatSection(planView, [planView.keys[1], planView.keys[3]], planView.chosen || points[0]),
    tableSection(planView, 'Fleets simulated', (point) =>
      point.meets_slo ? '' : `misses the SLO: ${String(point.limit).replace(/_/g, ' ')}`,
    ),
  ],
  data.scenario && parts.scenario('The planned fleet as a scenario', data.scenario),
);
charts.drawAll();
