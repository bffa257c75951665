// The service wants tokens, and is also behind a gateway at GATEWAY_URL.
import assert from "node:assert/strict";
import { browse, button, download, field, post, row, see } from "./rig.js";

const { VIEWER_TOKEN, ADMIN_TOKEN, GATEWAY_URL } = process.env;

async function signIn(page, token) {
  await field(page, "Token").fill(token);
  await page.keyboard.press("Enter");
}

browse("a viewer signs in, may change nothing, and signs out", async (page) => {
  await page.goto("#/rules");
  await signIn(page, "“pasted from a letter”");
  await see(page, "That is not a token");
  await signIn(page, `${VIEWER_TOKEN}x`);
  await page.getByRole("alert").filter({ hasNotText: "That is not a token" }).waitFor();
  await signIn(page, ` Bearer ${VIEWER_TOKEN} `);
  await see(page, "No rules");
  assert.ok(await button(page, "New rule").isDisabled());
  await page.reload();
  await see(page, "No rules");
  await page.route("**/access", () => {}); // the data goes without waiting for the service
  await button(page, "Sign out (viewer)").click();
  await field(page, "Token").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length + localStorage.length), 0);
});

browse(
  "a token that stops working leads back to the sign-in",
  async (page) => {
    await page.goto("");
    await signIn(page, VIEWER_TOKEN);
    await see(page, "No data yet");
    await page.evaluate(() => sessionStorage.setItem(sessionStorage.key(0), "revoked"));
    await field(page, "Token").waitFor();
    await page.getByRole("alert").waitFor();
  },
  { refusals: ["status of 401"] },
);

browse(
  "it works under the gateway's prefix",
  async (page) => {
    await post("oven", [{ resourceName: "temp", value: "200" }]);
    page.on("request", (request) => assert.ok(request.url().startsWith(GATEWAY_URL) || !request.url().startsWith("http"), request.url()));
    await page.goto(`${GATEWAY_URL}#/trend?device=oven&resource=temp`);
    await signIn(page, ADMIN_TOKEN);
    await see(row(page, "oven · temp"), "200");
    assert.match(String((await download(page, button(page, "CSV"))).content), /oven,temp/);
    await page.getByRole("link", { name: "Backup" }).click();
    assert.ok((await download(page, button(page, "Download backup"))).content.length);
  },
  { refusals: ["status of 401"] },
);
