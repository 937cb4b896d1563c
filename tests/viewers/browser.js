// Headless Chromium with no network, for the scripts that check_*.py runs.
const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

// Prints, as JSON, what `use(page)` returns. An exception in the page fails the script.
async function withPage(use, options = {}) {
  const browser = await chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
    const crash = new Promise((_, reject) => page.on("pageerror", reject));
    console.log(JSON.stringify((await Promise.race([use(page), crash])) ?? null));
  } finally {
    await browser.close();
  }
}

module.exports = { withPage };
