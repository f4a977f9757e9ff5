/* global costedTokens, data, figureText, frontierSection, heatSection, paretoSection,
   parts, points, settingsText, show, tableSection, widestKeys */

const sweepView = {
  keys: data.varied.map((key) => ({field: `set.${key}`, label: key})),
  isSimulated: (point) => point.status === 'ok',
  meetsSlo: (point) => point['slo.met'] !== false,
  isMarked: (point) => point.pareto,
  marked: points.some((point) => point.pareto && point['slo.met'] === false)
    ? 'the front of the nearest misses'
    : 'the Pareto front',
  hasSlo: data.kind === 'run',
};
const simulated = points.filter(sweepView.isSimulated);
const withinSlo = simulated.filter(sweepView.meetsSlo);
// Of two that tie, the one on the Pareto front is better in the other respect.
const bestBy = (score) =>
  withinSlo
    .filter((point) => score(point) > 0)
    .sort((a, b) => score(a) - score(b) || b.pareto - a.pareto)[0];
const cheapest = bestBy((point) => point.cost_per_million_output_tokens);
const fastest = bestBy((point) => point.speed_per_user && 1 / point.speed_per_user);

function sweepVerdict() {
  if (simulated.length === 0)
    return parts.verdict(
      false,
      'No point could be simulated',
      'The table gives each one’s reason.',
    );
  if (!cheapest)
    return parts.verdict(
      false,
      withinSlo.length ? 'No point produced any output' : 'No point meets the SLO',
    );
  const scope = data.kind === 'run' ? ' within the SLO' : '';
  const cost = (point) =>
    `${figureText(point, 'cost_per_million_output_tokens')} per million ${costedTokens} tokens`;
  const speed = (point) => `${figureText(point, 'speed_per_user')} tokens/s per user`;
  return parts.verdict(
    true,
    `Cheapest${scope}: ${settingsText(sweepView, cheapest).join(', ')}`,
    `It costs ${cost(cheapest)}, at ${speed(cheapest)}.`,
    fastest &&
      fastest !== cheapest &&
      `The fastest is ${settingsText(sweepView, fastest).join(', ')}: ${speed(fastest)}, at ${cost(fastest)}.`,
  );
}

const missText = (point) =>
  `limit: ${point['limit.cause'].replace(/_/g, ' ')}${point.missed_by && ` (${point.missed_by})`}`;

const front = points.filter(sweepView.isMarked);
const seeds =
  data.seeds > 1 ? ` · means of ${data.seeds} seeds, with 95% intervals in the table` : '';
const leftOut = points.length - simulated.length;
parts.page(
  'sweep',
  data.name,
  `${show.counted(points.length, data.kind)} over ${data.varied.join(', ')}${seeds}`,
  sweepVerdict(),
  parts.tiles(
    [
      [
        'Simulated',
        show.count(simulated.length),
        leftOut ? `${show.count(leftOut)} more did not fit or run` : 'every point',
      ],
      data.kind === 'run' && [
        'Within the SLO',
        show.count(withinSlo.length),
        `of ${show.count(simulated.length)}`,
      ],
      cheapest && [
        'On the Pareto front',
        show.count(front.length),
        'nothing is both cheaper and faster',
      ],
      cheapest && [
        'Lowest cost',
        figureText(cheapest, 'cost_per_million_output_tokens'),
        `per 1M ${costedTokens} tokens`,
      ],
      fastest && ['Highest speed', figureText(fastest, 'speed_per_user'), 'tokens/s per user'],
    ].filter(Boolean),
  ),
  parts.premises(),
  parts.warnings(data.warnings),
  paretoSection(sweepView, front),
  frontierSection(
    data.kind === 'run' ? 'Input and output tokens count, and open-loop runs only within the SLO.' : '',
  ),
  heatSection(
    sweepView,
    data.heat_map ? sweepView.keys.slice(0, 2) : widestKeys(sweepView),
    cheapest || front[0] || simulated[0] || points[0],
  ),
  tableSection(
    sweepView,
    'All points',
    (point) => point.reason || (sweepView.meetsSlo(point) ? '' : missText(point)),
  ),
);
