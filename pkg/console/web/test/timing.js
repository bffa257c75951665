// For historian-bench: opens a page of the console a number of times, each in a new window with an empty cache.
// It prints a line of JSON for each: the milliseconds from the start of the navigation to the painted page, and its text.
import { launch } from "./browser.js";

const [address, times] = process.argv.slice(2);

/** Runs in the page. It notes when the frame after the finished chart, or list, has been painted. */
function watch() {
  window.painted = new Promise((resolve) => {
    const isReady = () =>
      location.hash.startsWith("#/trend")
        ? performance.getEntriesByName("trend drawn").length
        : document.querySelector(".values") && !document.querySelector(".loading");
    const check = () => (isReady() ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check));
    requestAnimationFrame(check);
  });
}

const browser = await launch();
setTimeout(() => process.exit(1), 60_000 * Number(times)).unref();
for (let i = 0; i < Number(times); i++) {
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 }, locale: "en-US" });
  await page.addInitScript(watch);
  await page.waitForTimeout(500); // for the new window's own start to end
  await page.goto(address);
  const milliseconds = await page.evaluate(() => window.painted);
  console.log(JSON.stringify({ milliseconds, text: await page.locator("main").innerText() }));
  await page.close();
}
await browser.close();
