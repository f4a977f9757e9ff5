/* global billedUntil, chart, charted, data, el, end, eventsCard, hasRole, opens, parts, pools,
   series, show, timeSeries */
/* exported overTimeSection */

// A run's charts against the clock.

const {area, level, line, references} = timeSeries;
const width = data.over_time.interval_minutes;
const intervalName = width > 1 ? 'interval' : 'minute';
const queueNote =
  width > 1
    ? 'The most requests waiting at a minute’s end'
    : 'Requests waiting at each minute’s end';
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

// Each layer is [label, hue, values].
const stacked = (layers) =>
  layers.filter(Boolean).map(([label, hue, values], below) =>
    area(label, hue, 'values', {
      from: {values},
      stepped: 'middle',
      stack: 'fleet',
      fill: below ? '-1' : 'origin',
    }),
  );

const others = pools.length - charted.pools.length;
const nodesChart = () =>
  chart(
    'Nodes',
    `Billed in each pool, stacked${series.training_nodes ? ', with the released ones that train' : ''}`,
    show.number,
    [
      ...stacked([
        ...charted.pools.map((pool) => [pool.label, pool.hue, pool.series.nodes]),
        others > 0 && [show.counted(others, 'other pool'), 'grey', series.other_nodes],
        series.training_nodes && [
          'Training',
          pools.length > 2 ? 'ink' : 'amber',
          series.training_nodes,
        ],
      ]),
      ...references('nodes'),
    ],
    {stacked: true},
  );

const inventoryChart = ({gpu, stock, gpus_per_node: perNode, peak}) =>
  chart(
    `Inventory of ${gpu}`,
    `GPUs in each pool, stacked, and the most that all had at once in each ${intervalName}`,
    show.number,
    [
      ...stacked(
        charted.pools
          .filter((pool) => pool.gpu === gpu)
          .map((pool) => [
            pool.label,
            pool.hue,
            pool.series.nodes.map((nodes) => nodes && nodes * perNode),
          ]),
      ),
      line('Most in use', 'ink', 'peak', {
        from: {peak},
        stepped: 'middle',
        stack: 'peak',
        borderWidth: 1,
      }),
      {...level('In stock', stock), stack: 'stock'},
    ],
    {stacked: true, grace: '5%'},
  );

// Beyond two pools the legend names each once, or it would crowd out the chart.
const instancesChart = (isBrief = pools.length > 2) =>
  chart(
    'Instances',
    `The fewest in each ${intervalName}. One that is starting or was lost is billed${isBrief ? ' (dashed)' : ''}, and does not serve`,
    show.count,
    charted.pools.flatMap(({label, hue, series: from}) => [
      line(isBrief ? label : `${label} serving`, hue, 'serving', {from, stepped: 'middle'}),
      line(`${label} billed`, hue, 'billed', {
        from,
        stepped: 'middle',
        borderDash: [3, 3],
        borderWidth: 1.25,
        isUnlisted: isBrief,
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
    ((data.summary.audit || {}).slow_periods || []).length > 0 &&
      'In an amber band, the audit found a slow GPU or NIC.',
    events.listed.some((event) => event.is_failure) && 'A red line is a failure.',
    events.listed.some((event) => !event.is_failure) && 'A tick above a chart is a change of size.',
    others > 0 && `Of ${pools.length} pools, ${charted.pools.length} have lines of their own.`,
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
    charted.pools.map(({label, hue, series: from}) => line(label, hue, 'imbalance', {from})),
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
      name === 'tpot' && hasRole('colocated') && line('Inter-token p99', 'violet', 'itl_p99_ms'),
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
    nodesChart(),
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
      queueNote,
      show.number,
      [
        line('For prefill', 'blue', 'prefill_queue'),
        hasRole('decode') && line('For decode memory', 'teal', 'decode_queue'),
      ],
      {suggestedMax: 5},
    ),
    ...data.over_time.inventory.map(inventoryChart),
  ];
  return parts.section(
    'Over time',
    overTimeNote(),
    el('div.grid.halves', cards),
    el('div.grid.thirds', smallerCharts()),
    eventsCard(),
  );
}
