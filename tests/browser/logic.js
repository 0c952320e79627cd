// Host lists and the heat map's geometry, which need no browser.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cellAt, cellCorner, fitGrid } from '../../web/page/charts/heat-grid.js';
import { foldHosts, hostMatcher } from '../../web/page/core/hosts.js';

test('hosts fold as Slurm folds them', () => {
  assert.equal(
    foldHosts(['a', 'n', 'n08', 'n09', 'n10', 'n10', 'n12', 'r1n9', 'r1n10', 'r2n1']),
    'a,n,n[08-10,12],r1n[9-10],r2n1',
  );
  assert.equal(foldHosts(['n1', 'n02', 'n03']), 'n[1,02-03]');
});

test('a host list matches just its hosts', () => {
  const hosts = ['r1.n8', 'r1.n08', 'r2.n10', 'r2.n11', 'r2.n12', 'r3.n10', 'r1xn08', 'r1.n08b'];
  assert.deepEqual(hosts.filter(hostMatcher('r[1-2].n[08-10,12]')), ['r1.n08', 'r2.n10', 'r2.n12']);
});

test('every cell of the heat map lies inside it, where the pointer finds it', () => {
  for (const [nodes, slots] of [
    [1, 1],
    [1, 128],
    [13, 8],
    [64, 8],
    [300, 4],
    [2048, 8],
    [16384, 1],
  ]) {
    for (const width of [300, 660]) {
      const grid = fitGrid(nodes, slots, 60, width);
      for (const [node, slot] of [
        [0, 0],
        [nodes >> 1, slots >> 1],
        [nodes - 1, slots - 1],
      ]) {
        const [x, y] = cellCorner(grid, node, slot);
        assert.ok(x + grid.cellWidth <= width + 0.01 && y + grid.cellHeight <= grid.height);
        assert.deepEqual(cellAt(grid, x + grid.cellWidth / 2, y + grid.cellHeight / 2), [
          node,
          slot,
        ]);
      }
    }
  }
});
