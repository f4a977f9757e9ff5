/* global data, show */
/* exported costedTokens, figureText, settingsText, valuesOf */

// The points of a sweep or plan. The sections that draw them take a `view`: `keys` ({field, label}
// for each setting that varies), `isSimulated`, `meetsSlo` and `isMarked` for a point, and
// `marked`, which says what a marked point is.

const points = data.rows.map((row) =>
  Object.fromEntries(data.fields.map((field, i) => [field, row[i]])),
);

// A sweep of prefill steps has no output, and puts the cost of its input in the same field.
const costedTokens = /input/.test(data.cost_label) ? 'input' : 'output';
for (const figure of data.figures)
  figure.label = figure.label.replace('1M output', `1M ${costedTokens}`);

function figureText(point, field) {
  const figure = data.figures.find((each) => each.field === field);
  return figure ? show[figure.unit](point[field]) : '–';
}

const settingsText = (view, point) => view.keys.map(({field, label}) => `${label} ${point[field]}`);

const naturalOrder = new Intl.Collator('en', {numeric: true}).compare;
const compareValues = (a, b) => (Number.isNaN(a - b) ? naturalOrder(a, b) : a - b);

// Numbers in order, and anything else as the user listed it.
function valuesOf(field, among = points) {
  const values = [...new Set(among.map((point) => point[field]))];
  return values.some((value) => Number.isNaN(Number(value))) ? values : values.sort(compareValues);
}
