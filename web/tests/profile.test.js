import assert from "node:assert/strict";
import test from "node:test";
import { Model, call, never, shell, steps } from "../../tests/daemon/model.js";
import { Daemon } from "../../tests/daemon/support.js";
import { PHONE, assertUsable, signedInPage } from "./support.js";

const program = `def slow(x):
    for i in range(600000): x = (x * x + i) % 65521  # <b>hot</b>
    return x
def rest(x):
    for i in range(200000): x = (x + i) % 65521
    return x
def main():
    rest(slow(3))
main()
print(1)
`;

test("the flame graph shows where the time goes and what a win changed, and the owner sees what each model brought", async (t) => {
  const daemon = await new Daemon(t).start();
  daemon.write("kit/project/src/main.py", program);
  daemon.editKit("cat src/*.n", "python3 src/main.py");
  await daemon.ok("create_campaign", { kit: daemon.kit, max_attempts: 1 });
  const page = await signedInPage(t, daemon);
  await page.goto("/campaigns/1/profile");
  const flame = page.getByRole("group", { name: "Flame graph of Python" });
  const widthOf = async (name) => (await flame.getByRole("button", { name }).boundingBox()).width;
  assert.ok((await widthOf(/^slow in src/)) > 2 * (await widthOf(/^rest in src/)));
  await page.getByRole("table", { name: "Hottest lines in Python" }).getByText("# <b>hot</b>").waitFor();
  await flame.getByRole("button", { name: /^rest in src/ }).click();
  assert.equal(await widthOf(/^rest in src/), await widthOf("The whole run"));

  const script = steps(
    shell("sed -i 's/600000/6/; s/print(1)/print(2)/' src/main.py"),
    call("submit", { title: "Quicker" }),
  );
  const model = await Model.start(t, (asked) => (model.requests.length <= 2 ? script(asked) : never()));
  await model.addTo(daemon, { input_price: 5000, output_price: 0, cache_read_price: 0 });
  await model.addTo(daemon, { name: "other" });
  await page.goto("/campaigns/1/lanes");
  await page.getByRole("button", { name: "Add a lane" }).click();
  await page.getByRole("dialog").getByLabel("Model").selectOption({ label: "Whichever pays best of m, other" });
  await page.getByRole("dialog").getByRole("button", { name: "Add" }).click();
  for (const table of ["Models", "Lines"])
    await page
      .getByRole("table", { name: table })
      .getByRole("row", { name: /\$1\.00.* 100(\.0)?%.* 100(\.0)?%/ })
      .waitFor();
  await assertUsable(page);

  await page.goto("/campaigns/1/profile");
  const changed = page.getByRole("table", { name: "Shares that changed" }).getByRole("row");
  assert.match(await changed.nth(1).innerText(), /^slow src\/main.py\s+[5-9]\d\.\d%\s+\d(\.\d+)?%/);
  await assertUsable(page);
  await page.setViewportSize(PHONE);
  await assertUsable(page);
  await page.goto("/attempts/1");
  await page.getByRole("group", { name: "Flame graph before" }).getByRole("button", { name: /^slow/ }).waitFor();
});
