/* global billedUntil, chart, data, el, end, eventsCard, opens, parts, series, show, timeSeries */
/* exported overTimeSection, pools */

// A run's charts against the clock.

const {area, level, line, references} = timeSeries;
const width = data.over_time.interval_minutes;
const pools = [
  {key: 'prefill', name: 'Prefill', hue: 'blue'},
  {key: 'decode', name: 'Decode', hue: 'teal'},
  {key: 'colocated', name: 'Colocated', hue: 'violet'},
].filter(({key}) => key in data.summary);
const hasRevenue = data.summary.money.revenue !== null;
const happens = (key) => series[key].some((value) => value > 0);

// The axis goes a little past 100%, so that a line at 100% is not lost in the frame.
const shareAxis = {
  suggestedMax: 1.04,
  bounds: 'data',
  grace: 0,
  afterBuildTicks(scale) {
    scale.ticks = [0, 0.25, 0.5, 0.75, 1].map((value) => ({value}));
  },
};

const instancesChart = () =>
  chart(
    'Instances',
    `The fewest in each ${width > 1 ? 'interval' : 'minute'}. One that is starting or was lost is billed, and does not serve`,
    show.count,
    pools.flatMap(({key, name, hue}) => [
      line(`${name} serving`, hue, `${key}_serving`, {stepped: 'middle'}),
      line(`${name} billed`, hue, `${key}_billed`, {
        stepped: 'middle',
        borderDash: [3, 3],
        borderWidth: 1.25,
      }),
    ]),
    {grace: '5%'},
    (value) => (Number.isInteger(value) ? show.count(value) : null),
  );

function overTimeNote() {
  const {events, stragglers} = data.over_time;
  return [
    `Each value covers ${width > 1 ? show.ms(width * 6e4) : 'a minute'}.`,
    data.summary.worst_periods.length > 0 && 'Red bands are the worst periods.',
    events.listed.some((event) => event.is_failure) && 'A red line is a failure.',
    events.listed.some((event) => !event.is_failure) && 'A tick above a chart is a change of size.',
    end - billedUntil > 0.01 * end &&
      'In the grey part, the duration and its bill have ended and its last requests finish.',
    stragglers > 0 &&
      `The latency charts leave out the last ${show.counted(stragglers, 'request')}, too few to speak for the fleet.`,
  ]
    .filter(Boolean)
    .join(' ');
}

const smallerCharts = () => [
  chart(
    'KV memory and prefill load',
    'Share in use',
    show.percent,
    [line('Prefill time', 'blue', 'prefill_utilisation'), line('KV memory', 'teal', 'kv_use')],
    shareAxis,
  ),
  chart(
    'Cache hits',
    'Share of input tokens',
    show.percent,
    [area('Hits', 'violet', 'cache_hit_rate')],
    shareAxis,
  ),
  chart(
    'Expert imbalance',
    'The busiest GPU’s load over the mean',
    (value) => `${show.mark(value)}×`,
    pools.map(({key, name, hue}) => line(name, hue, `${key}_imbalance`)),
    {beginAtZero: false, suggestedMin: 1, suggestedMax: 1.5, grace: 0},
  ),
];

const percentiles =
  width > 1
    ? 'The worst minute’s p99, and the mean of the minutes’ medians'
    : 'Of the requests completed in each minute';
const latencyChart = (title, name) =>
  chart(
    title,
    percentiles,
    show.ms,
    [
      line('p50', 'blue', `${name}_p50_ms`),
      line('p99', 'amber', `${name}_p99_ms`),
      name === 'tpot' &&
        'colocated' in data.summary &&
        line('Inter-token p99', 'violet', 'itl_p99_ms'),
      level('SLO', data.latency[name].limit_ms),
    ],
    {},
    show.msMark,
  );

function overTimeSection() {
  if (opens.length === 0) return null;
  const cards = [
    chart('Demand', 'Requests per second', show.number, [
      area('Arrived', 'blue', 'arrived_per_s'),
      line('Completed within SLO', 'teal', 'met_slo_per_s'),
      happens('dropped_per_s') && line('Rejected or failed', 'bad', 'dropped_per_s'),
      ...references('requests_per_s'),
    ]),
    chart(
      'Misses of the SLO',
      'Requests per second that ended outside it',
      show.number,
      [area('Missed', 'bad', 'missed_per_s')],
      {suggestedMax: happens('missed_per_s') ? 0 : 1},
    ),
    chart(
      'Nodes',
      `Billed in each pool, stacked${series.training_nodes ? ', with the released ones that train' : ''}`,
      show.number,
      [
        ...pools.map(({key, name, hue}, below) =>
          area(name, hue, `${key}_nodes`, {
            stepped: 'middle',
            stack: 'fleet',
            fill: below ? '-1' : 'origin',
          }),
        ),
        series.training_nodes &&
          area('Training', 'amber', 'training_nodes', {
            stepped: 'middle',
            stack: 'fleet',
            fill: '-1',
          }),
        ...references('nodes'),
      ],
      {stacked: true},
    ),
    instancesChart(),
    latencyChart('Time to first token', 'ttft'),
    latencyChart('Time per output token', 'tpot'),
    chart(
      hasRevenue ? 'Cost and revenue' : 'Cost',
      billedUntil < 60 ? 'Per hour: the run’s totals, over its duration' : 'Per hour',
      show.dollars,
      [
        ...(hasRevenue ? [area('Revenue', 'teal', 'revenue_per_hour')] : []),
        line('Cost', 'amber', 'cost_per_hour', {stepped: 'middle'}),
        ...references('revenue_per_hour'),
        ...references('cost_per_hour'),
      ],
      {},
      (value) => `$${show.compact(value)}`,
    ),
    chart(
      'Queues',
      width > 1
        ? 'The most requests waiting at a minute’s end'
        : 'Requests waiting at each minute’s end',
      show.number,
      [
        line('For prefill', 'blue', 'prefill_queue'),
        'decode' in data.summary && line('For decode memory', 'teal', 'decode_queue'),
      ],
      {suggestedMax: 5},
    ),
  ];
  return parts.section(
    'Over time',
    overTimeNote(),
    el('div.grid.halves', cards),
    el('div.grid.thirds', smallerCharts()),
    eventsCard(),
  );
}
