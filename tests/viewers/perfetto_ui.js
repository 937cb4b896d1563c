// perfetto_ui.js UI_FOLDER ADDRESS [PICTURE]: the tracks of the one process that Perfetto's UI shows.
// Its own files come from the folder, so that it runs at its real origin without the network.
const fs = require("node:fs");
const path = require("node:path");
const { withPage } = require("./browser.js");

const [folder, address, picture] = process.argv.slice(2);

withPage(async (page) => {
  const origin = new URL(address).origin;
  await page.context().grantPermissions(["local-network-access"], { origin });
  await page.addInitScript(() => delete Navigator.prototype.serviceWorker);
  await page.context().route(/^(?!http:\/\/127\.0\.0\.1:9001\/)/, (route) => route.abort());
  await page.context().route(`${origin}/**`, (route) => {
    const file = path.join(folder, "..", new URL(route.request().url()).pathname.replace(/\/$/, "/index.html"));
    return fs.existsSync(file) ? route.fulfill({ path: file }) : route.abort();
  });
  await page.goto(address, { waitUntil: "commit" });
  page.setDefaultTimeout(200000);
  await page.locator("h1.track-title", { hasText: /\d$/ }).click();
  await page.waitForSelector(".track-shell h1");
  if (picture) {
    await page.waitForTimeout(8000);
    await page.screenshot({ path: picture });
  }
  return page.$$eval(".track-shell h1", (titles) => titles.map((title) => title.textContent));
}, { viewport: { width: 1280, height: 1100 } });
