// The Control page. ../../control_test.go describes the devices and the proxy.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { base, browse, button, confirm, dialog, field, phone, row, see } from "./rig.js";

const post = (address) => fetch(address, { method: "POST" }).then((response) => response.text());
const release = () => post(`${process.env.EDGEX_URL}/release`);
/** Also returns how many sets the browser has sent since the last call. */
const loseReplies = async (count) => Number(await post(`${base}lose-replies/${count}`));
const broken = { refusals: ["net::ERR_", "404"] };

/** The devices that have taken a value, once for each call. */
async function took(value) {
  const { sets } = await (await fetch(`${process.env.EDGEX_URL}/sets`)).json();
  return sets.filter((set) => set.endsWith(` ${value}`)).map((set) => set.split(" ")[0]);
}

async function awaitTaken(value, count) {
  for (let tries = 0; tries < 600 && (await took(value)).length < count; tries++) await setTimeout(50);
  assert.equal((await took(value)).length, count);
}

async function select(page, search) {
  await page.goto("#/control");
  await field(page, "Search devices and profiles").fill(search);
  await page.getByText("Search to find the other").waitFor({ state: "detached" });
  await button(page, "Select all shown").click();
}

async function prepare(page, search, value) {
  await select(page, search);
  await field(page, "setpoint (Uint64)").fill(value);
  await button(page, "Set…").click();
}

const outcome = (page) => page.locator(".card", { has: page.getByRole("heading", { name: /^Set / }) });

browse("devices are set only after a confirmation, with a result for each", async (page) => {
  const huge = "18446744073709551615";
  await select(page, "oven-");
  await field(page, "Search devices and profiles").fill("-oven");
  for (const name of ["late-oven", "locked-oven"]) await field(page, name).check();
  await field(page, "setpoint (Uint64)").fill(huge);
  await button(page, "Set…").click();
  await see(dialog(page), "oven-1, oven-2, late-oven, locked-oven");
  await confirm(page, "Cancel");
  await button(page, "Read").click();
  await see(row(page, "oven-2"), /^200$/);

  await button(page, "Set…").click();
  await confirm(page, "Set on 4 devices");
  await see(outcome(page), "1 of 4 failed, 1 of 4 unknown");
  await see(row(page, "locked-oven"), /failed.*locked/);
  await see(row(page, "late-oven"), /unknown.*may have acted/);
  await button(page, "Read").click();
  await see(row(page, "oven-2"), huge);
});

browse("a command is set only with all its fields", async (page) => {
  await select(page, "oven-1");
  await page.getByRole("combobox", { name: "Command" }).selectOption("settings");
  await field(page, "mode (Uint64)").fill("3");
  await button(page, "Set…").click();
  await see(page, "Enter a value for setpoint, fan.");
  await field(page, "setpoint (Uint64)").fill("75");
  await field(page, "fan (Uint64)").fill("0");
  await button(page, "Set…").click();
  await confirm(page, "Set on 1 device");
  await see(outcome(page), "setpoint = 75");
  await see(outcome(page), "all done");
  assert.deepEqual(await took("75"), ["oven-1"]);
});

browse("each device is listed once, although one has no profile", async (page) => {
  await select(page, "spare");
  await see(page, "Clear 70 selected");
  await button(page, "Read").click();
  await see(page, "Read setpoint");
});

browse("the browser's own resend sets nothing twice", async (page) => {
  await prepare(page, "oven-", "101");
  await loseReplies(1);
  await confirm(page, "Set on 2 devices");
  await see(outcome(page), "all done");
  assert.equal(await loseReplies(0), 2);
  assert.deepEqual((await took("101")).sort(), ["oven-1", "oven-2"]);
});

browse(
  "nor does the user's, even after a crash",
  async (page) => {
    await prepare(page, "oven-", "102");
    await loseReplies(100);
    await button(dialog(page), "Set on 2 devices").click();
    await see(dialog(page), "safe to press the button again");
    await awaitTaken("102", 2);
    await loseReplies(0);
    await post(`${base}crash`);
    await confirm(page, "Set on 2 devices");
    await see(outcome(page), "setpoint = 102");
    assert.equal((await took("102")).length, 2);
  },
  broken,
);

browse(
  "cancelling after 4 of 32 slow devices spares the rest",
  async (page) => {
    await prepare(page, "slow", "103");
    await confirm(page, "Set on 32 devices");
    await awaitTaken("103", 4);
    await see(outcome(page), "0 of 32 done so far");
    assert.ok(
      await outcome(page)
        .locator("h2")
        .evaluate((h2) => h2.getBoundingClientRect().bottom <= innerHeight),
    );
    await button(page, "Cancel the rest").click();
    await see(row(page, "slow-32"), "not tried");
    await release();
    await see(outcome(page), "28 of 32 not tried");
    await see(outcome(page), "was cancelled");
    assert.equal((await took("103")).length, 4);
  },
  phone,
);

browse(
  "so does closing the dialog when no answer has come",
  async (page) => {
    await prepare(page, "slow", "104");
    await loseReplies(100);
    await button(dialog(page), "Set on 32 devices").click();
    await awaitTaken("104", 4);
    await confirm(page, "Cancel");
    await see(row(page, "slow-32"), "not tried");
    await loseReplies(0);
    await release();
    await see(outcome(page), "28 of 32 not tried");
    assert.equal((await took("104")).length, 4);
  },
  broken,
);

browse(
  "a set shows after a reload, a visit to another page and a crash",
  async (page) => {
    await prepare(page, "slow", "105");
    await confirm(page, "Set on 32 devices");
    await awaitTaken("105", 4);
    await release();
    await awaitTaken("105", 8);
    await page.reload();
    await see(outcome(page), "4 of 32 done so far");
    for (const name of ["Overview", "Control"]) await page.getByRole("link", { name, exact: true }).click();
    await see(outcome(page), "setpoint = 105");
    await post(`${base}crash`);
    await see(outcome(page), "4 of 32 unknown, 24 of 32 not tried");
    await see(outcome(page), "The historian stopped");
    assert.equal((await took("105")).length, 8);

    await page.getByRole("link", { name: "setpoint = 103" }).click();
    await see(outcome(page), "was cancelled");
  },
  broken,
);
