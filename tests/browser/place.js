// Keeping the reader's place through new data, sorting, paging and Back.
import assert from 'node:assert/strict';
import { cp, readFile, writeFile } from 'node:fs/promises';
import { settled } from './chromium.js';
import { awaitNews, follow, pageTest, scene, startServer } from './harness.js';

/** Runs in the page. */
function place() {
  return {
    scroll: scrollY,
    findings: document.querySelector('.overflow').scrollTop,
    focus: document.activeElement.textContent,
    open: document.querySelectorAll('details[open]').length,
    selection: String(getSelection()),
  };
}

async function serveCopy() {
  await cp('past', 'changing', { recursive: true, verbatimSymlinks: true });
  return startServer(['serve', '--store', 'changing', '--listen', '127.0.0.1:0']);
}

pageTest(
  'new data and Back keep scroll, focus, open folds and selection',
  serveCopy,
  async (page) => {
    await page.click('#cleared > summary');
    const finding = page.locator('.finding', { hasText: 'nvlink_down' });
    await finding.getByRole('link', { name: 'n2 GPU 1' }).focus();
    await finding
      .locator('p')
      .first()
      .evaluate((text) => {
        getSelection().setBaseAndExtent(text.firstChild, 0, text.firstChild, 12);
        scrollTo(0, 150);
      });
    await finding
      .getByRole('link', { name: 'n2 GPU 1' })
      .evaluate((link) => link.focus({ preventScroll: true }));
    const before = await page.evaluate(place);
    assert.ok(Object.values(before).every(Boolean), JSON.stringify(before));

    const folder = `changing/runs/${scene.today}/nodes`;
    const record = await readFile(`${folder}/n8.json`, 'utf8');
    await writeFile(
      `${folder}/n11.json`,
      record.replace('"n8"', '"n11"').replaceAll('GPU-', 'GPU-1'),
    );
    await awaitNews(page.locator('.heading', { hasText: '11 nodes' }));
    assert.deepEqual(await page.evaluate(place), before);

    await page.keyboard.press('Enter');
    await settled(page);
    assert.equal(await page.innerText('h1'), 'n2 GPU 1');
    await page.goBack();
    await settled(page);
    assert.deepEqual(await page.evaluate(place), before);
  },
);

pageTest('sorting and paging leave the table where it is', scene.served, async (page) => {
  const head = page.locator('table[aria-label=GPUs] thead');
  const top = async () => Math.round((await head.boundingBox()).y);
  // With only rows in sight, the browser would keep one of them in place and follow it.
  await head.evaluate((row) => scrollBy(0, row.getBoundingClientRect().top - 2));
  const before = await top();
  for (const id of ['sort-host.h2d', 'sort-host.h2d', 'sort-host']) {
    const { x, y } = await page.locator(`[id="${id}"]`).boundingBox();
    await page.mouse.click(x + 5, y + 5); // A locator's click would scroll first.
    await settled(page);
    assert.equal(await top(), before);
    assert.equal(await page.evaluate(() => document.activeElement.id), id);
  }
  await page.focus('#page-Next');
  const paged = await top();
  await page.keyboard.press('Enter');
  await settled(page);
  assert.equal(await top(), paged);
  assert.equal(await page.evaluate(() => document.activeElement.id), 'page-Next');
});

pageTest('a search that is composed arrives once', scene.served, async (page) => {
  const input = await page.context().newCDPSession(page);
  await page.focus('#search');
  for (const text of ['s', 'si', 'sim']) {
    await input.send('Input.imeSetComposition', {
      text,
      selectionStart: text.length,
      selectionEnd: text.length,
    });
    await settled(page);
  }
  await input.send('Input.insertText', { text: 'sim' });
  await settled(page);
  assert.equal(await page.inputValue('#search'), 'sim');
  assert.equal(new URL(page.url()).hash, '#/?q=sim');
  await follow(page.locator('#clear'));
  assert.equal(await page.inputValue('#search'), '');
});
