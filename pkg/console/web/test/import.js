import assert from "node:assert/strict";
import { api, browse, button, field, hostile, row, see } from "./rig.js";

const choose = (page, name, text) =>
  page.locator("input[type=file]").setInputFiles({ name, mimeType: "text/csv", buffer: Buffer.from(text) });
const stored = async () => (await api("GET", "reading/count")).Count;

browse("a file is asked about, previewed and imported", async (page) => {
  await page.goto("#/import");
  await choose(page, "plant.csv", `time,meter,kWh\n01/02/2025 08:00,${hostile},1.5\n01/02/2025 08:00,b,2.5\n`);
  await button(page, "Order of dates: dmy").click();
  await button(page, "Series column: meter").click();
  await button(page, "Use Europe/Berlin").click();
  await see(page, "Times with no zone are read as Europe/Berlin");
  await see(row(page, hostile), "2025-02-01 08:00:00");
  assert.equal(await stored(), 0);

  await button(page, "Import 2 readings").click();
  await see(page, "2 readings stored, 0 already there");
  assert.equal(await stored(), 2);
});

browse("an answer may be typed, and a fault is named", async (page) => {
  await page.goto("#/import");
  await choose(page, "empty.csv", " ");
  await see(page, "The file is empty");
  await choose(page, "odd.csv", "time,v\n2025|073,1.5\n2025|074,2.5\n");
  await field(page, "Time format").fill("%Y|%j");
  await button(page, "Use this").click();
  await button(page, "Import 2 readings").waitFor();
});
