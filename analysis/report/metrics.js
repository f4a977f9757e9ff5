/* global charts, data, el, parts, show */

// A service's own metrics, beside a simulation of its traffic.

const figures = [
  ['ttft_ms', 'TTFT', 'The mean time to the first token.', show.ms, show.msMark],
  ['itl_ms', 'ITL', 'The mean time for each later token.', show.ms, show.msMark],
  ['running', 'Running', 'Requests that are being served.', show.number, show.mark],
  ['waiting', 'Waiting', 'Requests that have not begun.', show.number, show.mark],
  ['kv_use', 'KV use', 'The mean over the instances.', show.percent, show.percent],
  ['requests_per_s', 'Requests a second', 'The traffic was made from these.', show.number, show.mark],
  ['instances', 'Instances', 'Those that serve.', show.mean, show.mark],
].filter(([key]) => data.figures[key].measured !== null);
const windows = data.figures.ttft_ms.measured_over_time.length;
const span = windows * data.window_s;
const signed = (percent) => `${percent > 0 ? '+' : percent < 0 ? '−' : ''}${Math.abs(percent)}%`;
const errorText = (error) => (error === null ? '–' : signed(Math.round(100 * error)));

function timeText(time) {
  if (span < 600 || data.starts_at_s === 0) return show.ms(1000 * time);
  const text = new Date(1000 * (data.starts_at_s + time)).toISOString();
  return span > 86400 ? `${text.slice(5, 10)} ${text.slice(11, 16)}` : text.slice(11, 16);
}

function figureCard([key, title, note, format, mark]) {
  const line = (label, hue, values) =>
    charts.line(
      label,
      hue,
      values.map((y, i) => ({x: (i + 0.5) * data.window_s, y})),
      {pointRadius: windows <= 30 ? 2 : 0},
    );
  const {measured_over_time: measured, simulated_over_time: simulated} = data.figures[key];
  const callbacks = {
    title: ([item]) => (item ? timeText(item.raw.x) : ''),
    label: (item) => `${item.dataset.label}: ${format(item.raw.y)}`,
  };
  const x = charts.axis(timeText, {min: 0, max: span});
  Object.assign(x.ticks, {maxTicksLimit: 5, includeBounds: false});
  return parts.card(
    title,
    note,
    charts.plot(title, {
      type: 'line',
      data: {datasets: [line('Measured', 'ink', measured), line('Simulated', 'blue', simulated)]},
      options: {
        interaction: {mode: 'index', intersect: false},
        scales: {x, y: charts.axis(mark, {beginAtZero: true, grace: '2%'})},
        plugins: {tooltip: {callbacks}},
      },
    }),
  );
}

parts.page(
  'validate',
  data.name,
  `Against ${show.ms(1000 * span)} of metrics from ${data.source}`,
  parts.card(
    'Means over the whole time',
    '',
    parts.table(
      ['', 'Measured', 'Simulated', 'Error'],
      figures.map(([key, title, , format]) => {
        const {measured, simulated, error} = data.figures[key];
        return [title, format(measured), format(simulated), errorText(error)];
      }),
    ),
    el('p.note.terms'),
  ),
  parts.warnings(data.warnings),
  parts.section(
    'Over time',
    `Each point is a mean over ${show.ms(1000 * data.window_s)}. Clock times are in UTC.`,
    el('div.grid.halves', figures.map(figureCard)),
  ),
  parts.section('The scenario', '', parts.scenario('With every default filled in', data.scenario)),
);
