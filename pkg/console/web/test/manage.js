// The pages that change something.
import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { api, browse, button, confirm, dialog, download, field, hostile, phone, post, row, see } from "./rig.js";

const temp = (value) => [{ resourceName: "temp", units: "F", value: String(value) }];
const storedRules = async () => (await api("GET", "rule/all")).rules;

async function fill(page, values) {
  for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
}

browse(
  "rules are written, tried, reordered, switched off and deleted",
  async (page) => {
    await post("oven", temp(212));
    await page.goto("#/rules");
    await button(page, "New rule").click();
    await fill(page, { Name: "to celsius", Device: "ov*", "Set value": "(value - 32 / 1.8", "Set units": "'C'" });
    await button(page, "Save").click();
    await see(dialog(page).getByRole("alert"), "set.value");
    await fill(page, { "Set value": "(value - 32) / 1.8" });
    await button(page, "Run").click();
    await see(row(page, "to celsius"), /212 F\s+→ temp 100 C/);
    assert.deepEqual(await storedRules(), []);
    await confirm(page, "Save");

    await button(page, "New rule").click();
    await button(page, "JSON").click();
    await fill(page, { "Rule as JSON": '{"name": "plausible", "check": "value < 150", "onFail": "drop"}' });
    await confirm(page, "Save");
    await post("oven", temp(392));
    await see(row(page, "plausible").locator("[data-label=failed]"), "1");

    await button(page, "Move plausible up").click();
    await see(page.locator("tbody tr").first(), "plausible");
    await field(page, "Enable plausible").click();
    await page.getByRole("switch", { checked: false }).waitFor();
    await button(page, "Edit plausible").click();
    await fill(page, { Check: "value < 500" });
    await confirm(page, "Save");
    assert.deepEqual(
      (await storedRules()).map(({ name, enabled, check, onFail }) => [name, enabled, check, onFail]),
      [
        ["plausible", false, "value < 500", "drop"],
        ["to celsius", true, undefined, undefined],
      ],
    );

    await button(page, "Dry run").click();
    await button(page, "Run").click();
    await see(page, "1 reading would be stored");
    await confirm(page, "Done");
    for (const name of ["plausible", "to celsius"]) {
      await button(page, `Delete ${name}`).click();
      await confirm(page, "Delete");
    }
    await see(page, "No rules");
  },
  { refusals: ["status of 400"] },
);

browse("an alert rule is written, and its alert is acknowledged and goes into the history", async (page) => {
  await page.goto("#/alerts?tab=rules");
  await button(page, "Send a test").click();
  await see(page, "The test notice reached");
  await button(page, "New alert rule").click();
  await fill(page, { Name: "too-hot", Resource: "temp", Expression: "value > 250" });
  await confirm(page, "Save");
  await button(page, "New alert rule").click();
  await field(page, "Fires when").selectOption("rate");
  await fill(page, { Name: "leak", Resource: "level", "By more than": "2.5" });
  await confirm(page, "Save");
  await see(row(page, "leak"), "moves over 2.5 per 1m");

  await post(hostile, temp(300));
  await page.getByRole("link", { name: "Overview" }).click();
  await see(page, `${hostile} · temp`);
  await page.setViewportSize(phone.viewport);
  await page.getByRole("link", { name: "1 alert", exact: true }).click();
  await button(row(page, "too-hot"), "Acknowledge").click();
  await fill(page, { Comment: "Door opened" });
  await confirm(page, "Acknowledge");
  await see(row(page, "too-hot"), "Door opened");

  await post(hostile, temp(200));
  await see(page, "Nothing is firing");
  await button(page, "History").click();
  await row(page, "too-hot").getByRole("link").click();
  await see(row(page, hostile), "300 F");
});

browse("a dead letter is read and, once the cause is gone, replayed", async (page) => {
  await api("POST", "rule", { name: "too-strict", device: "scale", check: "value < 1", onFail: "deadletter" });
  for (const value of [41.5, 42.5]) await post("scale", [...temp(0), { resourceName: "weight", value: String(value) }]);
  await page.goto("#/dead-letters");
  await button(row(page, "too-strict").first(), "Payload").click();
  await see(dialog(page), '"41.5"');
  await confirm(page, "Done");
  await button(page, "Replay all").click();
  await see(page, "2 failed again");
  await api("DELETE", "rule/name/too-strict");
  await page.reload();
  await button(page, "Replay").first().click();
  await see(page, "Replayed: 1 stored");
  assert.equal((await api("GET", "reading/resourceName/weight")).totalCount, 1);
  await button(page, "Delete all").click();
  await confirm(page, "Delete");
  await see(page, "No dead letters");
});

browse("a backup is saved", async (page) => {
  await page.goto("#/backup");
  const { name, content } = await download(page, button(page, "Download backup"));
  assert.match(name, /^historian-.*\.backup$/);
  await see(page, `Fetched ${name}`);
  await writeFile(process.env.BACKUP_FILE, content);
});
