// How each group of tests is titled and where it stands. A group without a row here is still drawn,
// under its own name; the kind of chart follows from the shape of its results unless `chart` says
// otherwise.

/**
 * @typedef {object} Group
 * @property {string} title
 * @property {string} [axis] What its tests' labels count, where they are numbers.
 * @property {string} [lesson] For a chart that has no room for each test's own.
 * @property {'bars' | 'timeline'} [chart]
 * @property {boolean} [zoomed] Its curves' scale need not start at zero.
 * @property {boolean} [wide]
 * @property {string} [within] The group whose card shows it.
 */

/** @type {Record<string, Record<string, Group>>} */
export const CHAPTERS = {
  Coalescing: {
    stride: {
      title: 'Strided reads',
      axis: 'stride in words',
      lesson: 'Memory is fetched in whole sectors, so the bytes between a warp’s words are wasted.',
    },
    stride_write: {
      title: 'Strided writes',
      axis: 'stride in words',
      lesson: 'A partly written sector must be read first.',
    },
    offset: {
      title: 'Misaligned reads',
      axis: 'offset in bytes',
      lesson: 'Off a boundary a warp touches one more sector, which its neighbour uses too.',
    },
    order: { title: 'Order of traversal' },
    transpose: { title: 'Transpose' },
    reverse: { title: 'Reversal' },
    layout: { title: 'Structs or arrays' },
    components: { title: 'Vectors or components' },
    staging: { title: 'Staging into shared memory' },
    width: {
      title: 'Access width',
      axis: 'byte',
      chart: 'bars',
      lesson: 'Narrower accesses need more instructions for the same bytes.',
    },
    vector: {
      title: 'Vector length',
      axis: 'float',
      chart: 'bars',
      lesson: 'Past 16 bytes a vector takes several strided loads.',
    },
    float3: { title: 'Three-element vectors' },
    warps: {
      title: 'Latency hiding',
      lesson: 'More resident warps keep more bytes in flight, until the memory is the limit.',
      wide: true,
    },
    scatter: { title: 'Gather and broadcast' },
  },
  'Inside the GPU': {
    map: { title: 'Map' },
    tensor_map: { title: 'Map' },
    inside: { title: 'Cache, latency and arithmetic' },
    tensor: { title: 'Tensor cores' },
    memtest: { title: 'All of memory' },
  },
  Overlap: {
    timeline: {
      title: 'Timeline',
      chart: 'timeline',
      wide: true,
      lesson:
        'One recorded pass. While one chunk is computed, the next should go up and the last come down.',
    },
    pipeline: {
      title: 'Pipeline',
      lesson: 'More chunks overlap better, until each is too small for its fixed cost.',
    },
    overlap: { title: 'Overlap', within: 'pipeline' },
  },
  'Host link': {
    sizes: {
      title: 'Transfer size',
      wide: true,
      lesson: 'A copy has a fixed cost, so only large ones fill the link.',
    },
    small_copies: { title: 'Small copies' },
    host: { title: 'Copy engine, pinned memory' },
    host_kernel: { title: 'Driven by a kernel' },
    host_pageable: { title: 'Pageable memory' },
  },
  'Sustained load': { sustained: { title: 'Sustained', zoomed: true } },
  'The node as a whole': {
    numa: { title: 'Host memory', chart: 'bars' },
    nccl: { title: 'All-reduce' },
  },
};

/** @param {string} name @returns {Group} */
export function groupNamed(name) {
  return Object.values(CHAPTERS).find((groups) => name in groups)?.[name] ?? { title: name };
}

/** @param {string} name */
export function chapterOf(name) {
  return Object.keys(CHAPTERS).find((chapter) => name in CHAPTERS[chapter]) ?? 'More tests';
}
