/* global charted, charts, data, el, marks, moment, opens, parts, sentence, show, timeAxis */
/* exported auditSection */

// The steps that were replayed as messages: how far `fast` is from them, and what held them up.

const signedPercent = (share) =>
  `${share > 0 ? '+' : ''}${show.percent(share)}`.replace('-', '−');
const auditReasons = {
  schedule: 'Scheduled',
  failure: 'Near a failure',
  worst_period: 'Worst period',
};

function auditLines(step) {
  return [
    `${step.instance}, ${step.kind} step: ${show.ms(step.fast_ms)} on fast, ${show.ms(step.messages_ms)} as messages`,
    step.busiest_link && `${step.busiest_link}: ${show.percent(step.busiest_link_use)} in use`,
    step.slow_parts && `With ${step.slow_parts}`,
  ].filter(Boolean);
}

// An instance with a slow part is no sample of its pool, so its steps stand apart from the line.
function auditChart(steps, title, note, field, format, scale) {
  const pointsOf = (keeps) =>
    steps.filter(keeps).map((step) => ({x: step.at_s, y: step[field], step}));
  const size = steps.length > 200 ? 1 : 2.5;
  const datasets = [
    ...charted.pools.map(({name, label, hue}) =>
      charts.line(
        label,
        hue,
        pointsOf((step) => step.pool === name && !step.slow_parts),
        {pointRadius: size, borderWidth: 1.25},
      ),
    ),
    charts.line('With a slow part', 'bad', pointsOf((step) => step.slow_parts), {
      showLine: false,
      pointRadius: 4,
      pointStyle: 'triangle',
    }),
  ];
  const callbacks = {
    title: ([item]) => `${moment(item.raw.x)}: ${format(item.raw.y)}`,
    label: (item) => charts.wrapped(item.chart, auditLines(item.raw.step)),
  };
  return parts.card(
    title,
    note,
    charts.plot(title, {
      type: 'line',
      data: {datasets: datasets.filter((each) => each.data.length > 0)},
      options: {
        interaction: {mode: 'nearest', intersect: false},
        scales: {x: timeAxis(), y: charts.axis(format, scale)},
        plugins: {tooltip: {callbacks}},
      },
      plugins: [marks],
    }),
  );
}

function auditTable(steps) {
  const most = 500;
  return el(
    'details.card',
    el('summary', `Audited steps (${show.count(steps.length)})`),
    steps.length > most && el('p.note', `These are the first ${most}; summary.json has all.`),
    parts.table(
      ['Time', 'Instance', 'Fast', 'Messages', 'Gap', 'Busiest link', 'In use', 'Transfers', 'Why'],
      steps
        .slice(0, most)
        .map((step) => [
          moment(step.at_s),
          step.instance,
          show.ms(step.fast_ms),
          show.ms(step.messages_ms),
          signedPercent(step.gap),
          step.busiest_link || '–',
          show.percent(step.busiest_link_use),
          show.count(step.kv_transfers),
          auditReasons[step.reason],
        ]),
    ),
  );
}

function auditSection() {
  const {audit} = data.summary;
  if (!audit || audit.steps.length === 0) return null;
  const {steps, slow_periods: slow} = audit;
  const traces = steps.filter((step) => step.trace);
  return parts.section(
    'Audit',
    `${show.counted(steps.length, 'real step')} ran again with an actor for each GPU, and their messages on the network. The run’s own step times are ${signedPercent(audit.mean_gap)} off on average, and ${signedPercent(audit.largest_gap)} at most.`,
    slow.length > 0 &&
      el(
        'div.card.warnings',
        el('h3', 'Slow parts'),
        el(
          'ul',
          slow.map(({text}) => el('li', sentence(text))),
        ),
      ),
    opens.length > 0 &&
      el(
        'div.grid.halves',
        auditChart(
          steps,
          'Gap between the engines',
          'Above zero, the run’s step was too slow',
          'gap',
          signedPercent,
          {suggestedMin: -0.05, suggestedMax: 0.05},
        ),
        auditChart(
          steps,
          'Busiest link',
          'The share of the step in which it is in use',
          'busiest_link_use',
          show.percent,
          {min: 0, suggestedMax: 1},
        ),
      ),
    auditTable(steps),
    traces.length > 0 &&
      el(
        'p.note',
        'The slowest step of each pool is beside this page, for ui.perfetto.dev: ',
        traces.map((step) => `${step.trace} (${step.instance} at ${moment(step.at_s)})`).join(', '),
        '.',
      ),
  );
}
