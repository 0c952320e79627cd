// Starts the Chromium that $CHROMIUM names, and tells when the page has settled.
import { chromium } from 'playwright-core';

export function launchChromium() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ['--disable-gpu', '--disable-quic'],
  });
}

/** Waits until the view that the address names is drawn, with its charts. */
export async function settled(page) {
  const address = JSON.stringify(await page.evaluate(() => location.hash));
  await page.waitForSelector(`main[data-address=${address}]:not([aria-busy]) h1`);
  await page.evaluate(
    () =>
      new Promise((resolve) => {
        requestAnimationFrame(() => setTimeout(resolve));
      }),
  );
}
