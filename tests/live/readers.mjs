// Readers that we did not write, driven like a target (see harness.py): Chromium, speedscope running in it,
// and the model that Chrome DevTools builds from a profile. argv: Chromium's path.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync"],
});
const context = await browser.newContext({ offline: true, timezoneId: "UTC", viewport: { width: 1366, height: 768 } });
const page = await context.newPage();
let seen = { errors: [], requests: [] };
page.on("console", (message) => ["error", "warning"].includes(message.type()) && seen.errors.push(message.text()));
page.on("pageerror", (error) => seen.errors.push(error.message));
page.on("request", (request) => seen.requests.push(request.url()));

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
const installed = (path) => new URL(`../node_modules/${path}`, import.meta.url).href;

const commands = {
  async open(path, colorScheme = "light") {
    seen = { errors: [], requests: [] };
    await page.emulateMedia({ colorScheme });
    await page.goto(pathToFileURL(path).href);
  },
  seen: () => seen,
  texts: (selector) => page.locator(selector).allTextContents(),
  visible: (selector) => page.locator(selector).isVisible(),
  box: (selector) => page.locator(selector).first().boundingBox(),
  click: (selector) => page.locator(selector).first().click(),
  hover: (selector) => page.locator(selector).first().hover({ force: true }),
  fill: (selector, text) => page.locator(selector).fill(text),
  choose: (selector, value) => page.locator(selector).selectOption(value),
  evaluate: (expression) => page.evaluate(expression),

  // Imports the file, and exports it again in speedscope's own format.
  async speedscope(path) {
    await page.goto(installed("speedscope/dist/release/index.html"));
    await page.setInputFiles("input[type=file]", path);
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export").click()]);
    return readJson(await download.path());
  },

  async devtoolsProfile(path) {
    const { CPUProfileDataModel } = await import(installed("@paulirish/trace_engine/models/cpu_profile/CPUProfileDataModel.js"));
    const plain = (node) => ({ ...node.callFrame, total_ms: node.total, children: node.children.map(plain) });
    return plain(new CPUProfileDataModel(readJson(path)).root);
  },
};

console.log("{}");
for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ value: (await commands[name](...args)) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.stack }));
  }
}
await browser.close();
