// Numbers as text.

/** @type {[number, string][]} */
const UNITS = [[999.5e6, 's'], [999.5e3, 'ms'], [999.5, 'µs']];
const grouped = new Intl.NumberFormat('en-US');

/** @param {number} count */
export function formatCount(count) {
  return grouped.format(count);
}

/** @param {number} count  @param {string} noun */
export function countOf(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} time  in nanoseconds */
export function formatTime(time) {
  const [threshold, unit] = UNITS.find(([least]) => time >= least) ?? [];
  if (!threshold) return time ? `${Math.round(time)} ns` : '0';
  const value = time / (threshold / 0.9995);
  return `${value >= 999.5 ? formatCount(Math.round(value)) : value.toPrecision(3)} ${unit}`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const power = [4, 3, 2, 1].find((each) => bytes >= 1024 ** each);
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}B` : `${bytes} B`;
}

/** @param {number} part  @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return '<0.1%';
  return `${percent.toFixed(percent >= 99.95 || !percent ? 0 : 1)}%`;
}

/** @param {number} change  @param {(size: number) => string} format */
export function formatChange(change, format) {
  return (change > 0 ? '+' : change < 0 ? '−' : '') + format(Math.abs(change));
}

/** @param {number} before  @param {number} after */
export function formatGrowth(before, after) {
  if (before !== after && !(before && after)) return before ? 'gone' : 'new';
  return formatChange(after - before, (size) => formatShare(size, before));
}
