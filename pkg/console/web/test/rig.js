// The tests here are run by ../../browser_test.go, which starts the service at CONSOLE_URL.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { stringify } from "lossless-json";
import { launch } from "./browser.js";

export const base = process.env.CONSOLE_URL;
export const hostile = "<img src=x onerror=alert(1)>";
export const phone = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
export const ns = (ms) => BigInt(ms) * 1_000_000n;

const browser = await launch();
after(() => browser.close());

export async function api(method, route, body) {
  const token = process.env.ADMIN_TOKEN;
  const response = await fetch(`${base}api/v3/${route}`, {
    method,
    body: stringify(body),
    headers: token && { Authorization: `Bearer ${token}` },
  });
  const text = await response.text();
  assert.ok(response.ok, text);
  return JSON.parse(text);
}

/** Stores one event. A reading without an origin is from now. */
export function post(deviceName, readings) {
  const shared = { deviceName, profileName: "profile", origin: ns(Date.now()) };
  const event = { ...shared, apiVersion: "v3", id: randomUUID(), sourceName: "all" };
  event.readings = readings.map((reading) => ({ ...shared, valueType: "Float64", ...reading }));
  return api("POST", `event/test/profile/${encodeURIComponent(deviceName)}/all`, { apiVersion: "v3", event });
}

/**
 * A test in a fresh browser window, which fails on any console error, alert box or request to another host.
 * Chromium logs each refused request as an error, so refusals lists the statuses that the test brings about.
 */
export function browse(name, task, { refusals = [], ...options } = {}) {
  test(name, async () => {
    const context = await browser.newContext({ baseURL: base, locale: "en-US", timezoneId: "Europe/Berlin", ...options });
    context.setDefaultTimeout(30_000);
    const page = await context.newPage();
    const faults = [];
    page.on("console", (message) => {
      const isMeant = refusals.some((refusal) => message.text().includes(refusal));
      if (["error", "warning"].includes(message.type()) && !isMeant) faults.push(message.text());
    });
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("request", (request) => /^https?:\/\/(?!127\.0\.0\.1:)/.test(request.url()) && faults.push(request.url()));
    try {
      await task(page);
    } catch (error) {
      faults.push(error.stack, `The page said: ${(await page.locator("body").innerText()).replaceAll(/\s+/g, " ")}`);
    }
    await context.close();
    if (faults.length) throw new Error(faults.join("\n"));
  });
}

export const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const field = (within, label) => within.getByLabel(label, { exact: true });
export const row = (page, text) => page.locator("tbody tr", { hasText: text });
export const dialog = (page) => page.getByRole("dialog");

/** Presses a dialog's button and waits until the dialog has gone. */
export async function confirm(page, verb) {
  await button(dialog(page), verb).click();
  await page.locator("dialog").waitFor({ state: "detached" });
}

export async function download(page, trigger) {
  const [file] = await Promise.all([page.waitForEvent("download"), trigger.click()]);
  return { name: file.suggestedFilename(), content: await readFile(await file.path()) };
}
