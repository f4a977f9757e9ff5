/* global Chart */

// Leaves what the tests look at in the document, which Chromium then prints.
window.addEventListener('load', () => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const cellsOf = (table) =>
    all(`${table} tr`).map((row) => all('th, td', row).map((cell) => cell.textContent));
  const charts = all('canvas').map((canvas) => [
    canvas.getAttribute('aria-label'),
    Object.fromEntries(Chart.getChart(canvas).data.datasets.map(({label, data}) => [label, data])),
  ]);
  const found = {
    title: document.title,
    text: document.body.innerText.replace(/\u00a0/g, ' '),
    tags: [...new Set(all('main *').map((element) => element.localName))],
    requests: [
      ...performance.getEntriesByType('resource').map((entry) => entry.name),
      ...all('[src], [href]:not([href^="data:"])').map((element) => element.src || element.href),
    ],
    overflows: document.documentElement.scrollWidth > window.innerWidth,
    charts: Object.fromEntries(charts),
    heat: cellsOf('.heat'),
    table: cellsOf('.sortable'),
  };
  const output = Object.assign(document.createElement('script'), {
    id: 'found',
    type: 'application/json',
  });
  output.textContent = JSON.stringify(found).replace(/</g, '\\u003c');
  document.body.append(output);
});
