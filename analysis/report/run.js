/* global auditSection, charts, data, el, fleetSection, hasSeveralModels, hueAt, listOf, nodeCount,
   overTimeSection, partSections, parts, pools, poolTotalsCard, sentence, show, summary,
   timeSection, trainingSection, troubleLines, worstPeriodsSection */

const latencyNames = {ttft: 'TTFT', tpot: 'TPOT', itl: 'Inter-token latency', e2e: 'End to end'};

const verdictNotes = () => [
  summary.accuracy.slo_in_doubt &&
    `This verdict lies within the simulator’s error: a real fleet may ${summary.slo.met ? 'miss' : 'meet'} the SLO.`,
  ...troubleLines(),
];

// With classes, percentiles or several models, no one share decides.
function objectivesVerdict({met, objectives}) {
  const most = 12;
  const missed = objectives.filter((each) => !each.met);
  const whose = (each) =>
    [each.model, each.class].filter((name) => typeof name === 'string').join(', ') || 'All traffic';
  const line = (each) =>
    `${whose(each)}, ${each.objective}: ${show.percent(each.reached)} against a target of ${show.percent(each.target)}, ${each.met ? 'met' : 'missed'}.`;
  return parts.verdict(
    met,
    `SLO ${met ? 'met' : 'missed'}: ${objectives.length - missed.length} of ${show.counted(objectives.length, 'objective')} reached`,
    ...[...missed, ...objectives.filter((each) => each.met)].slice(0, most).map(line),
    objectives.length > most && `summary.json has the other ${objectives.length - most}.`,
    !met && sentence(summary.limit.explanation),
    ...verdictNotes(),
  );
}

function runVerdict() {
  if (summary.requests.arrived === 0) return parts.verdict(false, 'No request arrived');
  if (summary.overloaded)
    return parts.verdict(
      false,
      'Overloaded, so the SLO is missed: the backlog keeps growing',
      sentence(summary.limit.explanation),
      ...verdictNotes(),
    );
  if (summary.slo.objectives) return objectivesVerdict(summary.slo);
  const limits = Object.entries(data.latency)
    .filter(([, each]) => each.limit_ms !== null)
    .map(([key, each]) => ({
      ...each,
      key,
      name: {e2e: 'end-to-end time', itl: 'inter-token latency'}[key] || latencyNames[key],
      used: each.at_target_ms / each.limit_ms,
    }));
  const within = limits.length
    ? `within ${limits.map((each) => `${each.name} ${show.ms(each.limit_ms)}`).join(' and ')}`
    : 'completed';
  const headline = `SLO ${summary.slo.met ? 'met' : 'missed'}: ${show.percent(summary.slo.attainment)} of requests ${within}`;
  const target = `The target is ${show.percent(data.target)}.`;
  if (!summary.slo.met)
    return parts.verdict(
      false,
      headline,
      `${target} ${sentence(summary.limit.explanation)}`,
      ...verdictNotes(),
    );
  // The inter-token limit is on each request's longest gap, which no percentile of all gaps shows.
  const [tightest] = limits
    .filter((each) => each.used > 0 && each.key !== 'itl')
    .sort((a, b) => b.used - a.used);
  return parts.verdict(
    true,
    headline,
    tightest
      ? `${target} The nearest limit is ${tightest.name}: at that percentile it is ${show.ms(tightest.at_target_ms)}, ${show.count(100 * tightest.used)}% of what is allowed.`
      : target,
    ...verdictNotes(),
  );
}

function runTiles({nodes, gpus, money, ttft_ms: ttft}) {
  const earnings = [
    [
      'Revenue',
      show.dollars(money.revenue),
      `from ${show.compact(summary.requests.completed)} requests`,
    ],
    [
      'Profit over cost',
      show.percent(money.profit_over_cost),
      `${show.percent(money.profit_over_revenue)} of revenue`,
    ],
  ];
  const finish = [
    'Finished in',
    show.ms(1000 * summary.finish_s),
    show.counted(summary.requests.completed, 'request'),
  ];
  return parts.tiles([
    ...(summary.finite_batch ? [finish] : []),
    [
      'Peak nodes',
      nodeCount(nodes.peak),
      `${show.counted(gpus.peak, 'GPU')}; ${show.mean(nodes.mean)} node${nodes.mean === 1 ? '' : 's'} on average`,
    ],
    [
      'Cost',
      show.dollars(money.cost),
      `${show.dollars(money.cost_per_million_tokens)} per 1M tokens`,
    ],
    ...(money.revenue === null ? [] : earnings),
    ['TTFT p99', show.ms(ttft.p99), `median ${show.ms(ttft.p50)}`],
    ['Output speed', show.number(summary.output_speed), 'tokens/s per request'],
  ]);
}

function distributionCard([key, {points, parts: own, limit_ms: limit}]) {
  const figures = summary[`${key}_ms`];
  const note = ['p50', 'p90', 'p99'].map((name) => `${name} ${show.ms(figures[name])}`).join(' · ');
  const curve = (label, hue, pairs) =>
    charts.line(
      label,
      hue,
      pairs.map(([x, y]) => ({x, y})),
    );
  const datasets = own.length
    ? own.map((part, index) => curve(part.name, hueAt(index), part.points))
    : [curve('Requests', 'blue', points)];
  const times = datasets.flatMap((each) => each.data.map(({x}) => x));
  if (limit !== null)
    datasets.push(
      charts.dashed('SLO', 'bad', [
        {x: limit, y: 0},
        {x: limit, y: 1},
      ]),
    );
  const counted = key === 'itl' ? 'gaps between tokens' : 'requests';
  const label = (item) =>
    item.dataset.borderDash
      ? 'The SLO’s limit'
      : `${own.length ? `${item.dataset.label}: ` : ''}${show.percent(item.raw.y)} of ${counted}`;
  return parts.card(
    latencyNames[key],
    own.length ? `Of all: ${note}` : note,
    charts.plot(`${latencyNames[key]} distribution`, {
      type: 'line',
      data: {datasets},
      options: {
        interaction: {mode: 'nearest', intersect: false},
        layout: {padding: {top: 10}},
        scales: {
          x: charts.logAxis(show.msMark, [...times, limit]),
          y: charts.axis(show.percent, {min: 0, max: 1}),
        },
        plugins: {
          legend: {display: own.length > 0},
          tooltip: {callbacks: {title: ([item]) => `Within ${show.ms(item.raw.x)}`, label}},
        },
      },
    }),
  );
}

function accuracyCard({accuracy}) {
  const row = (key) => {
    const {mean} = summary[`${key}_ms`];
    const [low, high] = accuracy[`${key}_range`];
    return mean !== null && [latencyNames[key], ...[1, low, high].map((by) => show.ms(by * mean))];
  };
  return parts.card(
    'What to expect of a real fleet',
    sentence(accuracy.statement),
    parts.table(['Mean', 'Simulated', 'From', 'To'], ['ttft', 'tpot'].map(row).filter(Boolean)),
  );
}

const classesCard = () =>
  summary.classes &&
  parts.card(
    'Classes of traffic',
    '',
    parts.table(
      [
        'Class',
        'Requests',
        'Within SLO',
        'TTFT p50',
        'TTFT p99',
        'TPOT p50',
        'TPOT p99',
        'Revenue',
      ],
      Object.entries(summary.classes).map(([name, each]) => [
        name,
        show.count(each.requests.arrived),
        show.percent(each.slo.attainment),
        show.ms(each.ttft_ms.p50),
        show.ms(each.ttft_ms.p99),
        show.ms(each.tpot_ms.p50),
        show.ms(each.tpot_ms.p99),
        show.dollars(each.revenue),
      ]),
    ),
  );

function totalsCards({requests, sessions, tokens, cache, money, nodes}) {
  const pairs = (title, rows) => parts.card(title, '', parts.table([], rows));
  return [
    el(
      'div.grid.thirds',
      pairs(
        'Requests',
        ['Arrived', 'Completed', 'Rejected', 'Failed', 'Unfinished'].map((name) => [
          name,
          show.count(requests[name.toLowerCase()]),
        ]),
      ),
      pairs('Tokens', [
        ['Input', show.compact(tokens.input)],
        ['Cache hits', show.compact(tokens.cache_hit)],
        ...(cache.gpu_hit_rate > 0
          ? [['Input found in GPU memory', show.percent(cache.gpu_hit_rate)]]
          : []),
        ['Computed in prefill', show.compact(tokens.input - tokens.cache_hit)],
        ['Output', show.compact(tokens.output)],
        ['Mean KV length', show.count(summary.mean_kv_length)],
      ]),
      pairs('Money', [
        ['Cost per 1M output', show.dollars(money.cost_per_million_output_tokens)],
        ['Prefill’s part per 1M input', show.dollars(money.prefill_part_per_million_input)],
        ['Decode’s part per 1M output', show.dollars(money.decode_part_per_million_output)],
        ['Break-even share of prices', show.percent(money.break_even.price_factor)],
        ['Node-hours billed', show.number(nodes.node_hours)],
        ['Node-hours released', show.number(nodes.released_node_hours)],
      ]),
      sessions &&
        pairs('Sessions', [
          ['Begun', show.count(sessions.begun)],
          ['Completed', show.count(sessions.completed)],
          ['Lost a turn', show.count(sessions.failed)],
          ['Cut short by the end', show.count(sessions.cut_short)],
          ['Most at once', show.count(sessions.most_live)],
          ['Median time of the completed', show.ms(sessions.time_ms.p50)],
        ]),
    ),
    poolTotalsCard(),
    classesCard(),
  ];
}

const gpuNames = listOf(
  pools.map((pool) => pool.gpu),
  'kinds of GPU',
);
const curvesNote = data.latency.ttft.parts.length
  ? `, by ${hasSeveralModels ? 'model' : 'pool'}`
  : '';
parts.page(
  'run',
  summary.name,
  `${listOf(data.models, 'models')} on ${gpuNames} for ${show.ms(1000 * summary.duration_s)} · ${data.workload} · ${summary.engine} engine`,
  runVerdict(),
  runTiles(summary),
  parts.premises(),
  parts.warnings(summary.warnings),
  fleetSection(),
  worstPeriodsSection(),
  overTimeSection(),
  data.over_time.series.from_s.length > 0 && partSections(),
  auditSection(),
  summary.training && trainingSection(summary),
  summary.requests.completed > 0 && [
    parts.section(
      'Latency distributions',
      `The share of completed requests, or of the gaps between tokens, within each time${curvesNote}. A dashed line is the SLO’s limit, where all classes have the same.`,
      el('div.grid.halves', Object.entries(data.latency).map(distributionCard)),
      accuracyCard(summary),
    ),
    timeSection(),
  ],
  parts.section(
    'Totals',
    '',
    totalsCards(summary),
    parts.scenario('The scenario, with every default filled in', data.scenario),
  ),
);
