// For historian-bench: opens a page of the console a number of times, each in a new window with an empty cache,
// and then again by a link from another page. For each time it prints a line of JSON with both visits.
import { launch } from "./browser.js";

const [address, times] = process.argv.slice(2);

/** Runs in the page. painted gives the milliseconds from since to the frame that shows the finished chart or list. */
function watch() {
  window.painted = (since) =>
    new Promise((resolve) => {
      const isReady = () =>
        location.hash.startsWith("#/trend")
          ? performance.getEntriesByName("trend drawn").some((mark) => mark.startTime > since)
          : document.querySelector(".values") && !document.querySelector(".loading");
      // biome-ignore lint/performance/useDomNodeTextContent: the check is of what is shown
      const report = () => resolve({ milliseconds: performance.now() - since, text: document.querySelector("main").innerText });
      const check = () => (isReady() ? setTimeout(report) : requestAnimationFrame(check));
      requestAnimationFrame(check);
    });
  window.opened = window.painted(0);
}

async function leaveAndReturn() {
  const { hash } = location;
  location.hash = "#/backup";
  await new Promise((resolve) => setTimeout(resolve, 200));
  const visit = window.painted(performance.now());
  location.hash = hash;
  return visit;
}

const browser = await launch();
setTimeout(() => process.exit(1), 60_000 * Number(times)).unref();
for (let i = 0; i < Number(times); i++) {
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 }, locale: "en-US" });
  await page.addInitScript(watch);
  await page.waitForTimeout(500); // for the new window's own start to end
  await page.goto(address);
  console.log(JSON.stringify([await page.evaluate(() => window.opened), await page.evaluate(leaveAndReturn)]));
  await page.close();
}
await browser.close();
