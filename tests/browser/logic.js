// Host lists and the heat map's geometry, which need no browser.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cellAt, cellCorner, fitGrid } from '../../web/page/charts/heat-grid.js';
import { differingParts, foldHosts, hostMatcher, shortNames } from '../../web/page/core/hosts.js';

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

test('long host names keep the part that differs', () => {
  for (const [names, labels] of [
    [
      ['n1', 'node-001.hpc.example.org', 'node-002.hpc.example.org'],
      ['n1', 'node-001…', 'node-002…'],
    ],
    [
      ['a-long-site-east-gpu', 'a-long-site-west-gpu'],
      ['…site-east…', '…site-west…'],
    ],
    [
      ['hall-rack01-u1-chassis-3', 'hall-rack02-u1-chassis-4'],
      ['…01…3', '…02…4'],
    ],
  ])
    assert.deepEqual([...shortNames(names, 12).values()], labels);
});

test('a rail’s short name is what tells it from the others', () => {
  assert.deepEqual(differingParts(['mlx5_0:1', 'mlx5_3:1', 'mlx5_10:1']), ['0', '3', '10']);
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
    [[4, 4, 1], 2],
    [[100, 3], 8],
    [Array(64).fill(32), 8],
  ]) {
    for (const width of [300, 660]) {
      const grid = fitGrid(nodes, slots, 60, width);
      const count = [nodes].flat().reduce((sum, size) => sum + size);
      for (const [node, slot] of [
        [0, 0],
        [count >> 1, slots >> 1],
        [count - 1, slots - 1],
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
