// One pass of the pipeline: when each chunk was uploaded, computed and downloaded.
import { fitted, svg } from '../core/dom.js';
import { amount, exact, figure } from '../core/format.js';
import { extent, known } from '../core/lists.js';
import { chartText, linear, picture, roundTicks } from './scale.js';

const STAGES = ['upload', 'compute', 'download'];

/** @param {(number | null)[]} times @param {number} stage */
function stageSpans(times, stage) {
  return Array.from({ length: Math.floor(times.length / (2 * STAGES.length)) }, (_, chunk) => {
    const at = 2 * (chunk * STAGES.length + stage);
    return { chunk, start: times[at] ?? 0, end: times[at + 1] ?? 0 };
  });
}

/**
 * @param {(number | null)[]} times For each chunk, each stage's start and end. @param {string} unit
 * @param {number} [peers] How long a pass takes on like GPUs.
 */
export function timelineChart(times, unit, peers = 0) {
  const [, total] = extent([0, ...known(times)]);
  const lanes = STAGES.map((name, stage) => {
    const spans = stageSpans(times, stage);
    const busy = spans.reduce((sum, { start, end }) => sum + end - start, 0);
    return {
      name,
      spans,
      text: `${name} · busy ${Math.round((100 * busy) / (total || 1))}% of the time`,
    };
  });
  return fitted((width) => {
    const x = linear(0, Math.max(total, peers), 1, width - 1);
    const pitch = 54;
    const bottom = pitch * lanes.length + 4;
    return picture(
      width,
      bottom + 36,
      `${amount(total, unit)}: ${lanes.map(({ text }) => text).join('; ')}`,
      lanes.map(({ name, spans, text }, lane) => [
        chartText(0, lane * pitch + 10, text, 'start'),
        spans.map(({ chunk, start, end }) =>
          svg('rect', {
            class: `span ${name}`,
            x: x(start),
            y: lane * pitch + 21,
            height: 26,
            rx: 2,
            width: Math.max(1, x(end) - x(start) - 1),
            'data-tip': `chunk ${chunk + 1}: ${name}\n${figure(start)} to ${amount(end, unit)}`,
          }),
        ),
        spans.map(
          ({ chunk, start, end }) =>
            x(end) - x(start) > 18 &&
            chartText(x((start + end) / 2), lane * pitch + 34, chunk + 1, 'middle on-span'),
        ),
      ]),
      svg('path', { class: 'grid', d: `M0 ${bottom}H${width}` }),
      roundTicks(0, total, width < 400 ? 4 : 6)
        .filter((tick) => x(tick) < width - 12)
        .map((tick) => chartText(x(tick), bottom + 12, exact(tick), tick ? 'middle' : 'start')),
      peers > 0 && svg('path', { class: 'median', d: `M${x(peers)} 18V${bottom}` }),
      chartText(width / 2, bottom + 29, unit),
    );
  });
}
