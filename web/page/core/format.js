// Numbers, times and values as text.

const WHOLE_NUMBERS = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const THOUSANDTHS = new Intl.NumberFormat('en-US', { maximumFractionDigits: 3 });

/**
 * Three significant digits, or all those before the point.
 * @param {number | null | undefined} value
 */
export function figure(value) {
  if (value == null || !Number.isFinite(value)) return '–';
  if (Math.abs(value) >= 99.95) return WHOLE_NUMBERS.format(value);
  return Number.isInteger(value) && value < 10 ? String(value) : value.toPrecision(3);
}

/** A number that was chosen, not measured, such as a tick. @param {number} value */
export function exact(value) {
  return THOUSANDTHS.format(value);
}

/** @param {number | null | undefined} value @param {string} unit */
export function amount(value, unit) {
  if (value == null) return '–';
  if (unit === 'KiB') return binarySize(value);
  if (unit === '%') return `${figure(value)}%`;
  return `${unit === 'warps' ? exact(value) : figure(value)} ${unitName(unit)}`;
}

/** @param {string} unit */
export function unitName(unit) {
  return { us: 'µs', C: '°C' }[unit] ?? unit;
}

/** @param {number} kib */
export function binarySize(kib) {
  const power = Number(kib >= 1024) + Number(kib >= 1024 * 1024);
  return `${exact(Number((kib / 1024 ** power).toFixed(1)))} ${['KiB', 'MiB', 'GiB'][power]}`;
}

/** A ratio as the change from 1: −12.5%. @param {number} ratio */
export function change(ratio) {
  const digits = (Math.abs(ratio - 1) * 100).toFixed(1);
  if (Number(digits) === 0) return '±0.0%';
  return `${ratio < 1 ? '−' : '+'}${digits}%`;
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  const plural = /(s|ch)$/.test(noun) ? 'es' : 's';
  return `${exact(count)} ${noun}${count === 1 ? '' : plural}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.round(seconds / 3600)} hours`;
  return `${Math.round(seconds / 86400)} days`;
}

/** @param {string} time */
export function secondsSince(time) {
  return (Date.now() - Date.parse(time)) / 1000;
}

/** @param {string} time */
export function age(time) {
  const seconds = secondsSince(time);
  if (seconds < -120) return `at ${utc(time)}`;
  return seconds < 120 ? 'just now' : `${duration(seconds)} ago`;
}

/** @param {string | undefined} time */
export function utc(time) {
  return time ? `${time.slice(0, 10)} ${time.slice(11, 16)} UTC` : '–';
}

/** A fact or a piece of evidence, of any JSON type. @param {unknown} value @returns {string} */
export function valueText(value) {
  if (value == null) return 'unknown';
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'number')
    return String(Number(value.toFixed(Math.abs(value) < 100 ? 2 : 0)));
  if (Array.isArray(value)) return value.map(valueText).join(', ') || 'none';
  if (typeof value !== 'object') return String(value);
  return (
    Object.entries(value)
      .map(([key, inner]) => `${key}=${valueText(inner)}`)
      .join(' ') || 'none'
  );
}

/** "a, b and c". @param {Child[]} parts Those that are text. */
export function listed(parts) {
  return new Intl.ListFormat('en-GB').format(parts.flatMap((part) => (part ? [String(part)] : [])));
}
