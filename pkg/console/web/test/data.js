// The pages that show data.
import assert from "node:assert/strict";
import { test } from "node:test";
import { api, base, browse, button, confirm, dialog, download, field, hostile, ns, phone, post, row, see } from "./rig.js";

const start = Date.parse("2024-03-01T00:00:00+01:00");
const [second, hour] = [1000, 3_600_000];
const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const script = "<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'><script>alert(1)</script></svg>";

const range = (n, make) => Array.from({ length: n }, (_, i) => make(i)).flat();
const trend = (pairs, rest) =>
  `#/trend?${new URLSearchParams([
    ...pairs.flatMap(([d, r]) => [
      ["device", d],
      ["resource", r],
    ]),
    ...Object.entries(rest),
  ])}`;
const seconds = (from, to) => ({ start: ns(start + from * second), end: ns(start + to * second) });

/** Points at a share of the chart's width. */
async function point(page, share) {
  const box = await page.locator(".u-over").boundingBox();
  await page.mouse.move(box.x + share * box.width, box.y + 40, { steps: 2 });
}

/** The first line's highest pixel between two shares of the chart's width, as a share of its height, or null if there is none. */
const ink = (page, from, to) =>
  page.evaluate(
    ([from, to]) => {
      const { offsetLeft, offsetTop, clientWidth, clientHeight } = document.querySelector(".u-under");
      const area = [offsetLeft + from * clientWidth, offsetTop, (to - from) * clientWidth, clientHeight];
      const chart = document.querySelector("canvas");
      const copy = new OffscreenCanvas(chart.width, chart.height).getContext("2d");
      copy.drawImage(chart, 0, 0);
      const { data, width, height } = copy.getImageData(...area);
      const blue = data.findIndex((red, i) => i % 4 === 0 && data[i + 3] > 60 && data[i + 2] > red + 80);
      return blue < 0 ? null : 1 - blue / 4 / width / height;
    },
    [from, to],
  );

browse("with no data, the overview says what to check", async (page) => {
  await page.goto("");
  await see(page, "No data yet. What to check");
  await see(page, "MESSAGEBUS_DISABLED");
});

test("data arrives", async () => {
  // 3,000 seconds, with a spike at 500, a gap from 1,000 to 1,500, and a flagged value at 2,000.
  const oven = range(3000, (i) => {
    const origin = ns(start + i * second) + 123n;
    const readings = [
      { origin, resourceName: "temp", units: "°C", value: { 500: "900", 2000: "-40" }[i] ?? String(200 + (i % 5)) },
      { origin, resourceName: "door", valueType: "Bool", value: String(i >= 2500) },
      { origin, resourceName: "mode", valueType: "String", value: i < 700 ? "heating" : "baking" },
    ];
    return i >= 1000 && i < 1500 ? [] : readings;
  });
  await api("POST", "rule", { name: "plausible", resource: "temp", check: "value > 0" });
  await post("oven", oven);
  for (const [name, perHour] of [
    ["meter-a", 2],
    ["meter-b", 5],
  ]) {
    await post(
      name,
      range(32 * 24 + 1, (i) => ({
        origin: ns(start + i * hour),
        resourceName: "energy",
        valueType: "Int64",
        units: "kWh",
        value: String(i * perHour),
      })),
    );
  }
  const origin = ns(start) + 123_456_789n;
  await post(hostile, [
    { origin, resourceName: hostile, valueType: "String", value: hostile },
    { origin, resourceName: "big", valueType: "Uint64", units: hostile, value: "18446744073709551615" },
    { origin, resourceName: "object", valueType: "Object", objectValue: { serial: 9007199254740993n } },
    { origin, resourceName: "photo", valueType: "Binary", mediaType: "image/png", binaryValue: pixel },
    { origin, resourceName: "page", valueType: "Binary", mediaType: "text/html", binaryValue: btoa(script) },
    { origin, resourceName: "drawing", valueType: "Binary", mediaType: "image/svg+xml", binaryValue: btoa(script) },
  ]);
  await Promise.all(range(30, (i) => post(`sensor-${10 + i}`, [{ resourceName: "level", units: "%", value: "2.150000e+01" }])));
});

browse("the overview shows that data flows", async (page) => {
  await page.goto("");
  await see(page, "Data is flowing, and is safe on disk.");
  await see(page, "of 34 online");
  await post("sensor-10", [{ resourceName: "level", units: "%", value: "21.5" }]);
  await see(page.getByRole("region", { name: "Ingest rate" }), /^0\.[1-9]/);
});

browse("devices are paged and searched, and lead to their trend", async (page) => {
  await page.goto("#/devices");
  await see(page, "1–24 of 34");
  await button(page, "Next page").click();
  await see(page, "sensor-39");
  await field(page, "Search devices").fill("SENSOR-25");
  await see(page, /^1 device$/);
  await see(page, "21.5 %");
  await page.locator(".sparkline path[d^=M]").waitFor({ state: "attached" });
  await page.getByRole("link", { name: "level" }).click();
  await row(page, "sensor-25 · level").waitFor();
});

browse("names stay text, long numbers keep their digits, and a binary value is never a page", async (page) => {
  await page.goto("#/devices");
  await page.getByRole("heading", { name: hostile }).getByRole("link").click();
  await page.getByRole("heading", { name: hostile, level: 1 }).waitFor();
  for (const text of ["18446744073709551615", '"serial": 9007199254740993', "2024-03-01 00:00:00.123456789"]) await see(page, text);
  assert.deepEqual(await page.locator("img").evaluateAll((all) => all.map((img) => img.src)), [`data:image/png;base64,${pixel}`]);
  await page.waitForFunction(() => document.querySelector("img").naturalWidth === 1);
  for (const type of ["text/html", "image/svg+xml"]) {
    const file = await download(page, page.getByRole("button", { name: type }));
    assert.match(file.name, /\.bin$/);
    assert.equal(String(file.content), script);
  }
  const { headers } = await fetch(`${base}api/v3/reading/resourceName/page`);
  assert.deepEqual([headers.get("Content-Type"), headers.get("X-Content-Type-Options")], ["application/json", "nosniff"]);

  await page.goto(
    trend(
      [
        [hostile, "big"],
        [hostile, hostile],
      ],
      { range: "all" },
    ),
  );
  await see(page, "18,446,744,073,709,551,615");
  await page.getByRole("application").press("ArrowLeft");
  await see(page.locator(".tooltip"), `18446744073709551615 ${hostile}`);
  await page.goto(`#/reports?resource=big`);
  await see(page.locator("thead"), hostile);
  assert.equal(await page.locator("img").count(), 0);
});

browse(
  "the policy stops markup and foreign scripts",
  async (page) => {
    await page.goto("");
    await assert.rejects(
      page.evaluate((text) => document.body.insertAdjacentHTML("beforeend", text), hostile),
      /TrustedHTML/,
    );
    await assert.rejects(page.addScriptTag({ content: "alert(1)" }));
  },
  { refusals: ["Trusted", "Content Security Policy"] },
);

browse("a trend keeps spikes, leaves gaps, and zooms to single readings", async (page) => {
  await page.goto("#/trend");
  await button(page, "Add series").click();
  await field(page, "Search devices and resources").fill("oven");
  for (const resource of ["temp", "door", "mode"]) {
    await field(page, `oven · ${resource}`).click();
    await row(page, `oven · ${resource}`).waitFor();
  }
  await confirm(page, "Done");
  await button(page, "Show all there are").click();
  await see(row(page, "oven · temp"), "900 °C");
  await see(row(page, "oven · temp"), "1 flagged");
  assert.ok((await ink(page, 0.15, 0.18)) > 0.8, "the spike is drawn");
  assert.ok((await ink(page, 0.25, 0.3)) < 0.2, "the rest is low");
  assert.equal(await ink(page, 0.35, 0.48), null, "the gap is blank");

  const tooltip = page.locator(".tooltip");
  await point(page, 0.1);
  for (const text of ["heating", "false", "°C"]) await see(tooltip, text);
  await point(page, 0.9);
  for (const text of ["baking", "true"]) await see(tooltip, text);

  await point(page, 0.16);
  await page.mouse.down();
  await point(page, 0.175);
  await page.mouse.up();
  await see(page, /^2024-03-01 00:0[78]:\d\d to 2024-03-01 00:08:\d\d · drag/);
  await page.goBack();
  await see(page, "mean, lowest and highest");

  await page.goto(trend([["oven", "temp"]], seconds(495, 505)));
  await see(page, "2024-03-01 00:08:15 to");
  await page.reload();
  await point(page, 0.5);
  for (const text of ["900 °C", "00:08:20.000000123"]) await see(tooltip, text);
});

browse("a trend takes a custom range and keys, and gives a table and a CSV of just its series", async (page) => {
  await page.goto(
    trend(
      [
        ["oven", "temp"],
        ["meter-a", "energy"],
      ],
      { range: "1y" },
    ),
  );
  await row(page, "oven · temp").waitFor();
  await button(page, "Custom").click();
  await field(page, "From").fill("2024-03-01T00:00");
  await field(page, "To").fill("2024-03-01T00:00:40");
  await confirm(page, "Show");
  await see(row(page, "oven · temp"), /^40$/);
  const lines = String((await download(page, button(page, "CSV"))).content)
    .trim()
    .split("\n");
  assert.deepEqual([lines.length, lines.filter((line) => line.includes("meter-a")).length], [1 + 40 + 1, 1]);
  assert.match(lines[1], /2024-03-01T00:00:00\.000000123\+01:00/);

  await button(page, "Table").click();
  await see(page, "2024-03-01 00:00:39.000000123");
  await button(page, "Older").click();
  await see(page, "2024-03-01 00:00:00.000000123");
  await button(page, "Chart").click();
  await page.getByRole("application").press("+");
  await see(page, "2024-03-01 00:00:10 to 2024-03-01 00:00:30");
});

browse("a live trend follows new readings, though the browser's clock is wrong", async (page) => {
  await page.clock.setSystemTime(Date.now() - 3 * hour);
  await page.goto(trend([["sensor-11", "level"]], { range: "15m" }));
  await see(row(page, "sensor-11"), "21.5 %");
  await post("sensor-11", [{ resourceName: "level", units: "%", value: "77.25" }]);
  await see(row(page, "sensor-11"), "77.25 %");
});

browse("a report compares consumption by local day and month", async (page) => {
  const cells = async (text) => (await row(page, text).locator(".number").allInnerTexts()).join(" ");
  await page.goto("#/reports");
  await see(page, "energy: consumption (counter)");
  await row(page, "2024-03-30").waitFor();
  assert.equal(await cells("2024-03-30"), "48 120");
  assert.equal(await cells("2024-03-31"), "46 115", "the clocks went forward");
  await button(page, "By month").click();
  await row(page, "2023-12").waitFor();
  assert.equal(await cells("2024-03"), "1,486 3,715", "743 hours, the last of which ends with the first reading of April");
  assert.equal(await cells("Whole range"), "1,536 3,840");
  await field(page, "Resource").selectOption("temp");
  await see(page, "temp: average");
  await see(page, "oven (°C)");
});

browse(
  "a finger zooms",
  async (page) => {
    await page.goto(
      trend(
        [
          ["oven", "temp"],
          ["oven", "mode"],
        ],
        seconds(0, 3000),
      ),
    );
    const { x, y } = await page.locator(".u-over").boundingBox();
    const touch = await page.context().newCDPSession(page);
    for (const [type, at] of [["touchStart", 40], ["touchMove", 80], ["touchMove", 140], ["touchEnd"]]) {
      await touch.send("Input.dispatchTouchEvent", { type, touchPoints: at ? [{ x: x + at, y: y + 50 }] : [] });
    }
    await page.waitForURL((url) => !url.hash.includes(ns(start)));
  },
  phone,
);

browse(
  "every page fits a phone",
  async (page) => {
    await page.goto("");
    for (const name of ["Trend", "Overview", "Devices", "Reports", "Control", "Alerts", "Rules", "Dead letters", "Import", "Backup"]) {
      await button(page, "Menu").tap();
      await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name }).tap();
      await page.getByRole("heading", { name, level: 1 }).waitFor();
      await page.locator(".loading").first().waitFor({ state: "detached" });
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), phone.viewport.width, name);
    }
  },
  phone,
);

browse("a page has the focus as it appears, and so cannot take it from the user later", async (page) => {
  await page.addInitScript(() => {
    const note = () => {
      if (document.querySelector("nav")) window.firstFocus ??= document.activeElement.localName;
    };
    new MutationObserver(note).observe(document, { childList: true, subtree: true });
  });
  await page.goto("");
  await page.getByRole("navigation").waitFor();
  assert.equal(await page.evaluate(() => window.firstFocus), "main");
});

browse(
  "the theme follows the system until it is switched, by keyboard",
  async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await page.goto("");
    await page.locator("main:focus").waitFor();
    const dark = await background();
    for (const key of ["Shift+Tab", "Shift+Tab", "Enter"]) await page.keyboard.press(key);
    await button(page, "Dark theme").waitFor();
    await page.reload();
    assert.notEqual(await background(), dark);
    await button(page, "Licences").press("Enter");
    await see(dialog(page), "Permission is hereby granted");
    await page.keyboard.press("Escape");
    await page.locator("button:focus", { hasText: "Licences" }).waitFor();
  },
  { colorScheme: "dark" },
);

browse(
  "a lost connection is shown, and mends by itself",
  async (page) => {
    await page.goto("");
    await see(page, "Data is flowing");
    await page.context().setOffline(true);
    await see(page, "The historian does not answer");
    await page.getByText("Data is flowing").waitFor({ state: "detached" });
    await page.context().setOffline(false);
    await see(page, "Data is flowing");
  },
  { refusals: ["ERR_INTERNET_DISCONNECTED"] },
);
