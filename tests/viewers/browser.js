// Headless browsers with no network, for the scripts that check_*.py runs.
const { execFileSync } = require("node:child_process");
const { chromium, firefox } = require("playwright-core");

const VIEWPORT = { width: 1280, height: 800 };

function onPath(...names) {
  return execFileSync("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")], { encoding: "utf8" }).trim();
}

const LAUNCHERS = {
  chromium: () => chromium.launch({
    executablePath: onPath("chromium"),
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
      "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  }),
  // This channel speaks WebDriver BiDi, and so needs no patched Firefox.
  firefox: () => firefox.launch({
    channel: "moz-firefox",
    executablePath: onPath("firefox-esr", "firefox"),
    firefoxUserPrefs: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.proxy.type": 0,
      "network.captive-portal-service.enabled": false,
      // Playwright does not notice a page that comes back from this cache.
      "browser.sessionhistory.max_total_viewers": 0,
    },
  }),
};

// The result of some work on a page, or the first exception in that page.
function unlessItThrows(page, work) {
  return Promise.race([work, new Promise((_, reject) => page.on("pageerror", reject))]);
}

async function withBrowser(name, use) {
  const browser = await LAUNCHERS[name]();
  try {
    await use(browser);
  } finally {
    await browser.close();
  }
}

// Prints, as JSON, what `use(page)` returns in Chromium.
function withPage(use, options = {}) {
  return withBrowser("chromium", async (browser) => {
    const page = await browser.newPage({ viewport: VIEWPORT, ...options });
    console.log(JSON.stringify((await unlessItThrows(page, use(page))) ?? null));
  });
}

module.exports = { VIEWPORT, unlessItThrows, withBrowser, withPage };
