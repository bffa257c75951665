// The service has lost its broker, has a dead letter, and cannot forward.
import { browse, button, dialog, post, row, see } from "./rig.js";

browse("the overview names each trouble", async (page) => {
  await post("oven", [{ resourceName: "temp", value: "200" }]);
  await page.goto("");
  await see(page.getByRole("alert"), /The message bus at .* is not connected/);
  await see(page.getByRole("region", { name: "Message bus" }), "Down");
  await row(page, "ongoing").waitFor();
  await see(page, /The forwarder cloud cannot send/i);
  await see(row(page, "retrying"), "1 event");

  await page.getByRole("status").filter({ hasText: "1 message could not be stored" }).getByRole("link").click();
  await button(page, "Payload").click();
  await see(dialog(page), "<script>alert(1)</script>");
});
