/* global Chart */

// What the tests look at in a page. It runs before the page's own scripts, in a block of its own.

const errors = [];
window.addEventListener('error', (event) => errors.push(event.message));
window.addEventListener('securitypolicyviolation', (event) => errors.push(event.blockedURI));
console.error = console.warn = (message) => errors.push(String(message));

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const chartNamed = (name) => Chart.getChart(all(`canvas[aria-label="${name}"]`)[0]);
const frame = () => new Promise(requestAnimationFrame);
const settled = () => frame().then(frame).then(frame);

const cellsOf = (table) =>
  all(`${table} tr`).map((row) =>
    all('th, td', row).map((cell) => cell.textContent.replace(/\u00a0/g, ' ')),
  );

const datasetsOf = (chart) =>
  Object.fromEntries(
    chart.data.datasets.map(({label, data, borderColor, pointStyle}) => [
      label,
      {points: data.map(({x, y}) => ({x, y})), colour: borderColor, style: pointStyle},
    ]),
  );

const offAxis = (chart) =>
  chart.data.datasets
    .filter(({data}) =>
      data.some(({y}) => y !== null && (y < chart.scales.y.min || y > chart.scales.y.max)),
    )
    .map(({label}) => label);

// Figures of which the reader sees only a part.
const cutFigures = () =>
  all('.scroll').flatMap((scroll) => {
    const view = scroll.getBoundingClientRect();
    const [pinned] = all('.pinned', scroll);
    const edges = [pinned ? pinned.getBoundingClientRect().right : view.left, view.right];
    const range = document.createRange();
    const isCut = (cell) => {
      range.selectNodeContents(cell);
      const {left, right} = range.getBoundingClientRect();
      const isSeen = getComputedStyle(cell).color !== 'rgba(0, 0, 0, 0)';
      return isSeen && edges.some((edge) => left < edge - 1 && right > edge + 1);
    };
    return all('td', scroll)
      .filter((cell) => /\d/.test(cell.textContent) && isCut(cell))
      .map((cell) => cell.textContent);
  });

const brokenTiles = () =>
  all('.tile strong')
    .filter((figure) => figure.offsetHeight > 50 || figure.scrollWidth > figure.clientWidth)
    .map((figure) => figure.textContent);

const look = () => {
  const charts = all('canvas').map((canvas) => [canvas.ariaLabel, Chart.getChart(canvas)]);
  return {
    errors,
    title: document.title,
    width: window.innerWidth,
    text: document.body.innerText.replace(/\u00a0/g, ' '),
    tags: [...new Set(all('main *').map((element) => element.localName))],
    requests: [
      ...performance.getEntriesByType('resource').map((entry) => entry.name),
      ...all('[src], [href]:not([href^="data:"])').map((element) => element.src || element.href),
    ],
    overflows: document.documentElement.scrollWidth > window.innerWidth,
    charts: Object.fromEntries(charts.map(([name, chart]) => [name, datasetsOf(chart)])),
    offAxis: charts.flatMap(([, chart]) => offAxis(chart)),
    cutFigures: [...cutFigures(), ...brokenTiles()],
    heat: cellsOf('.heat'),
    table: cellsOf('.sortable'),
  };
};

// The red, green, blue and opacity drawn at a chart's values, or `rise` pixels above its top.
function pixel(name, x, y, rise) {
  const {ctx, scales, chartArea} = chartNamed(name);
  const top = y === null ? chartArea.top - rise : scales.y.getPixelForValue(y);
  const left = Math.round(scales.x.getPixelForValue(x));
  return [...ctx.getImageData(left, Math.floor(top), 1, 1).data];
}

async function tooltipAt(name, x, y) {
  const {canvas, scales, tooltip} = chartNamed(name);
  canvas.scrollIntoView();
  const {left, top} = canvas.getBoundingClientRect();
  const clientX = left + scales.x.getPixelForValue(x);
  const clientY = top + scales.y.getPixelForValue(y);
  canvas.dispatchEvent(new MouseEvent('mousemove', {clientX, clientY, bubbles: true}));
  await settled();
  const lines = [tooltip.title, ...tooltip.body.map((item) => item.lines), tooltip.footer].flat();
  const text = lines.join(' ').replace(/\u00a0/g, ' ');
  return {text, fits: tooltip.width <= canvas.offsetWidth};
}

// The cells of a table that the reader sees without scrolling sideways.
function inView(table) {
  const view = all(table)[0].parentNode.getBoundingClientRect();
  const isInside = ({left, right}) => left >= view.left - 1 && right <= view.right + 1;
  return all(`${table} td:not(.cut)`)
    .filter((cell) => isInside(cell.getBoundingClientRect()))
    .map((cell) => cell.textContent);
}

function choose(label, option) {
  const menu = all('.controls label').find((each) => each.firstChild.nodeValue === label).lastChild;
  menu.value = option;
  menu.dispatchEvent(new Event('change'));
}

const backgrounds = (selector) =>
  all(selector).map((cell) => [cell.textContent, getComputedStyle(cell).backgroundColor]);

window.probe = {
  all,
  backgrounds,
  cellsOf,
  chartNamed,
  choose,
  inView,
  pixel,
  tooltipAt,
  look: () => settled().then(look),
};
