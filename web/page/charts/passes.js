// The passes of a burn-in along the time of day, with those that failed marked.
import { fitted, svg } from '../core/dom.js';
import { duration, exact, utc } from '../core/format.js';
import { tipText } from '../parts/tip.js';
import { glyph } from '../parts/verdict.js';
import { chartText, linear, picture } from './scale.js';

/** @typedef {{ from: number, to: number, kind: string, tip: string, pass?: Pass }} PassSpan */

/** @param {Pass} pass @returns {PassSpan} */
function passSpan(pass) {
  const [from, to] = [Date.parse(pass.started_at), Date.parse(pass.finished_at)];
  const tip = tipText(
    `Pass ${exact(pass.number)}: ${pass.verdict}`,
    `${utc(pass.started_at)}, for ${duration((to - from) / 1000)}`,
    pass.codes && `${pass.codes.join(', ')} on ${pass.hosts}`,
  );
  return { from, to, kind: pass.verdict, tip, pass };
}

/**
 * Each pass, each gap in the list, and the pass under way.
 * @param {Run} run @param {BurnIn} burnIn
 */
function passSpans(
  { started_at: start = '', state },
  { passes, pass, ends_at: end, passes_failed: failed },
) {
  const listsAll =
    passes.filter(({ verdict }) => ['warning', 'critical'].includes(verdict)).length >= failed;
  /** @type {PassSpan[]} */
  const spans = [];
  let [next, from] = [1, Date.parse(start)];
  for (const span of passes.map(passSpan)) {
    const number = span.pass?.number ?? next;
    const tip = `Passes ${exact(next)} to ${exact(number - 1)}${listsAll ? ': none failed' : ' are not listed one by one'}`;
    if (number > next) spans.push({ from, to: span.from, kind: listsAll ? 'ok' : 'unlisted', tip });
    spans.push(span);
    [next, from] = [number + 1, span.to];
  }
  const to = Math.max(from + 1000, Date.parse(end ?? '') || Date.now());
  if (state === 'measuring')
    spans.push({ from, to, kind: 'pending', tip: `Pass ${exact(pass)} and those to come` });
  return spans;
}

/**
 * A short axis needs seconds, and a long one the day.
 * @param {number} time @param {number} spanMs That of the whole axis.
 */
function tickTime(time, spanMs) {
  const text = new Date(time).toISOString().replace('T', ' ');
  return text.slice(spanMs > 12 * 3600e3 ? 5 : 11, spanMs < 1200e3 ? 19 : 16);
}

/** @param {PassSpan[]} spans @param {number} width */
function drawPasses(spans, width) {
  const [first, last] = [spans[0].from, spans[spans.length - 1].to];
  // Times are whole seconds, which is too coarse to space a few short passes by.
  const timed = last - first >= 4000 * spans.length;
  const scale = timed ? linear(first, last, 0, width) : linear(0, spans.length, 0, width);
  const boxes = spans.map((span, i) => {
    const [x, right] = (timed ? [span.from, span.to] : [i, i + 1]).map(scale);
    return { ...span, x, size: Math.max(2, right - x - (right - x > 6 ? 2 : 0.5)) };
  });
  const failed = boxes.filter(({ pass }) => pass && pass.verdict !== 'ok');
  const ticks = timed ? Math.max(1, Math.floor(width / 160)) : 1;
  const clock = (/** @type {number} */ i) =>
    tickTime(first + ((last - first) * i) / ticks, last - first);
  return picture(
    width,
    82,
    `Failed passes: ${failed.map(({ pass }) => pass?.number).join(', ') || 'none'}`,
    boxes.map(({ x, size, kind, tip }) =>
      svg('rect', {
        class: `pass ${kind}`,
        x,
        y: 22,
        width: size,
        height: 36,
        rx: 2,
        'data-tip': tip,
      }),
    ),
    boxes.map(
      ({ x, size, pass }) =>
        pass && size >= 24 && chartText(x + size / 2, 40, pass.number, 'middle strong'),
    ),
    failed.map(
      ({ x, size, pass }) =>
        pass && glyph(pass.verdict, Math.max(7, Math.min(width - 7, x + size / 2)), 10, 14),
    ),
    Array.from({ length: ticks + 1 }, (_, i) =>
      chartText(
        (width * i) / ticks,
        72,
        i ? clock(i) : `${clock(i)} UTC`,
        i ? (i < ticks ? 'middle' : 'end') : 'start',
      ),
    ),
  );
}

/** @param {Run} run @param {BurnIn} burnIn */
export function passChart(run, burnIn) {
  const spans = passSpans(run, burnIn);
  return spans.length > 0 && fitted((width) => drawPasses(spans, width));
}
