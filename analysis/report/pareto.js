/* global Chart, charts, costedTokens, el, parts, points, settingsText, show, valuesOf */
/* exported paretoSection */

// Chart.js would draw a group's legend like its first point, which may be hollow.
const legendItems = (chart) =>
  Chart.defaults.plugins.legend.labels
    .generateLabels(chart)
    .map((item) => ({...item, fillStyle: chart.data.datasets[item.datasetIndex].backgroundColor}));

function paretoDatasets(view, drawn, front) {
  const place = (point) => ({
    x: point.speed_per_user,
    y: point.cost_per_million_output_tokens,
    point,
  });
  const hues = ['blue', 'amber', 'teal', 'violet', 'rose', 'olive', 'grey'];
  const key = view.keys.find(
    (each) => valuesOf(each).length > 1 && valuesOf(each).length <= hues.length,
  );
  const groups = key
    ? valuesOf(key, drawn).map((value) => [
        `${key.label} ${value}`,
        drawn.filter((point) => point[key.field] === value),
      ])
    : [['Simulated', drawn]];
  const radius = drawn.length > 300 ? 2.5 : 4;
  const datasets = groups.map(([label, members], i) =>
    charts.line(label, hues[i], members.map(place), {
      pointRadius: radius,
      pointHoverRadius: 6,
      borderWidth: 1.25,
      pointBackgroundColor: members.map((point) =>
        charts.colour(hues[i], view.meetsSlo(point) ? 'dd' : '00'),
      ),
    }),
  );
  datasets.push(
    charts.dashed(
      'Pareto front',
      'ink',
      front.map(place).sort((a, b) => a.x - b.x),
      {showLine: true, isMark: true, pointStyle: 'line'},
    ),
  );
  if (view.chosen)
    datasets.push(
      charts.line('Chosen', 'ink', [place(view.chosen)], {
        isMark: true,
        pointRadius: 9,
        pointHoverRadius: 9,
        backgroundColor: 'transparent',
      }),
    );
  return datasets;
}

function paretoSection(view, front) {
  const drawn = points
    .filter(view.isSimulated)
    .filter((point) => point.speed_per_user > 0 && point.cost_per_million_output_tokens > 0);
  if (drawn.length === 0) return null;
  const costs = drawn.map((point) => point.cost_per_million_output_tokens).sort((a, b) => a - b);
  const isWide = costs[costs.length - 1] > 10 * costs[0];
  const titled = (text) => ({title: {display: true, text}});
  const costTitle = titled(`Cost per 1M ${costedTokens} tokens${isWide ? ' (log scale)' : ''}`);
  const tooltip = {
    displayColors: false,
    filter: (item) => !item.dataset.isMark,
    callbacks: {
      title: ([item]) =>
        item ? `${show.dollars(item.raw.y)} at ${show.number(item.raw.x)} tokens/s` : '',
      label: (item) => settingsText(view, item.raw.point),
    },
  };
  const hollow = drawn.every(view.meetsSlo) ? '' : ' Hollow points miss the SLO.';
  return parts.section(
    'Cost against speed',
    `Lower and further right is better.${hollow}`,
    el(
      'div.card',
      charts.plot(
        'Cost against speed',
        {
          type: 'scatter',
          data: {datasets: paretoDatasets(view, drawn, front)},
          options: {
            scales: {
              x: charts.axis(show.mark, {grace: '3%', ...titled('Tokens/s per user')}),
              y: isWide
                ? charts.logAxis(show.dollarsMark, costs, costTitle)
                : charts.axis(show.dollarsMark, {grace: '3%', ...costTitle}),
            },
            plugins: {
              tooltip,
              legend: {
                labels: {
                  usePointStyle: true,
                  boxHeight: 7,
                  boxWidth: 7,
                  generateLabels: legendItems,
                },
              },
            },
          },
        },
        '.tall',
      ),
    ),
  );
}
