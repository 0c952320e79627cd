// Usage: node first-view.js URL
// Prints, as JSON, what the first view costs a browser with an empty cache, and what later ones do.
import { launchChromium, settled } from './chromium.js';

const transferred = (page) =>
  page.evaluate(() =>
    performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0),
  );

/** The page's clock, in seconds, once the view is painted. */
async function paintedAt(page) {
  await settled(page);
  return page.evaluate(async () => {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() / 1000;
  });
}

async function secondsFor(page, hash) {
  const began = await page.evaluate((target) => {
    location.assign(target);
    return performance.now() / 1000;
  }, hash);
  return (await paintedAt(page)) - began;
}

async function measure(browser, url) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  const page = await context.newPage();
  await page.goto(url);
  await page.waitForSelector('#heat');
  const sample = { first_view_s: await paintedAt(page), bytes: await transferred(page) };
  sample.redraw_s = await secondsFor(page, '#/?color=memory.read&sort=host.h2d');
  sample.network_s = await secondsFor(page, '#/network');
  sample.network_bytes = (await transferred(page)) - sample.bytes;
  sample.slow_leaves = await page.locator('#heat .frame.whole').count();
  await context.close();
  return sample;
}

const browser = await launchChromium();
const samples = [];
for (let i = 0; i < 5; i++) samples.push(await measure(browser, process.argv[2]));
await browser.close();
console.log(JSON.stringify(samples));
