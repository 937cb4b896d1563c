// Uses HTML pages as a person would. One browser serves all of them, since it is slow to start.
// usage: node page.js chromium|firefox
// Each line of input is JSON: [FILE, [[action, argument...]...]]. A line of output answers it, with
// the list of what its "look" steps saw, or with the text of an error.
const { createInterface } = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");
const { pathToFileURL } = require("node:url");
const { VIEWPORT, unlessItThrows, withBrowser } = require("./browser.js");

const PATIENCE_MILLISECONDS = 120_000;
// After these, the page draws in its next frame, and not at once.
const DRAWN_LATER = ["scrollToEnd", "resize"];

function look() {
  const byId = (id) => document.getElementById(id);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((each) => each.textContent);
  const values = (within) => all("data", within).map((figure) => Number(figure.value));
  const card = (within) => ({
    name: within.querySelector("h2")?.textContent,
    text: within.innerText,
    ...Object.fromEntries(all("tr:has(th)", within).map((row) => [row.className, values(row)])),
  });
  const isInSight = (part) => {
    const { left, top, height } = part.getBoundingClientRect();
    return part.contains(document.elementFromPoint(left + 5, top + height / 2));
  };
  const rowsOf = (id, titles = texts(`#${id}-head th`)) => all(`#${id}-body tr`).map((row) => Object.fromEntries(
    [...row.cells].map((cell, index) => [titles[index], values(cell)[0] ?? cell.textContent])));
  return {
    selected: card(byId("selected")),
    tooltip: card(byId("tooltip")),
    ...Object.fromEntries(all("#details ol").map(({ id }) => [id, texts(`#${id} .name`)])),
    amounts: Object.fromEntries(all("#details ol").map((list) => [list.id, values(list)])),
    table: rowsOf("table"),
    lines: rowsOf("lines"),
    labels: texts("#details .label"),
    namesInSight: all("#table-body .name").filter(isInSight).map((name) => name.textContent),
    estimates: all("#table-body tr:has(.estimate) .name").map((name) => name.textContent),
    matched: values(byId("matched"))[0] ?? null,
    matchText: byId("matched").textContent,
    pressed: all("[aria-pressed=true]").map(({ id }) => id),
    chosen: Object.fromEntries(all("nav :is(select, input)").map(({ id, value }) => [id, value])),
    legend: Object.fromEntries(all("#kinds button").map((button) => [button.id, button.textContent])),
    facts: texts("#facts dd"),
    isZoomed: !byId("reset").hidden,
    notes: byId("notes").innerText,
    warnings: all("#warnings p").filter((line) => line.checkVisibility()).map((line) => line.lastChild.textContent),
    background: getComputedStyle(document.body).backgroundColor,
    overflows: document.documentElement.scrollWidth > innerWidth,
    injected: all("b:not(#matched b), img").length,
    address: location.hash,
  };
}

async function nextFrame(page) {
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

// An action's result, if it has one, is what it saw.
function actionsOn(page, url) {
  let session;
  // Across the chart, x is a part of its width, and so is y of its height if it is below 1.
  const place = async (x, y) => {
    const box = await page.locator("#chart").boundingBox();
    return [box.x + x * box.width, box.y + (y < 1 ? y * box.height : y)];
  };
  const open = async (address) => {
    await page.goto("about:blank");
    await page.goto(address);
    await nextFrame(page);
  };
  return {
    keys: async (...keys) => { for (const key of keys) await page.keyboard.press(key); },
    type: (text) => page.keyboard.type(text),
    click: (selector) => page.click(selector),
    clickAt: async (x, y) => page.mouse.click(...await place(x, y)),
    // A drawing that is still due would hide the tooltip, and Firefox ignores a move to the same place.
    hover: async (x, y) => {
      await page.mouse.move(0, 0);
      await nextFrame(page);
      await page.mouse.move(...await place(x, y));
    },
    scrollToEnd: (selector) => page.locator(selector).evaluate((area) => void area.scrollTo(1e9, 1e9)),
    // A browser draws the list of a picker outside the page, where no click can reach.
    pick: async (id, value) => {
      await page.dispatchEvent(`#${id}`, "pointerdown");
      await page.focus(`#${id}`);
      await page.selectOption(`#${id}`, String(value));
    },
    resize: (width, height) => page.setViewportSize({ width, height }),
    reload: () => page.reload().then(() => nextFrame(page)),
    open: (hash) => open(url + hash),
    send: async () => open(await page.evaluate(() => location.href)),
    history: (steps) => page.evaluate((delta) => new Promise((done) => {
      addEventListener("hashchange", () => done(), { once: true });
      history.go(delta);
    }), steps),
    leaveAndGoBack: async () => {
      await page.goto("about:blank");
      await page.goBack();
      await nextFrame(page);
    },
    look: () => page.evaluate(look),
    screenshot: async (path) => void await page.screenshot({ path }),
    color: (x, y) => page.locator("#picture").evaluate((canvas, at) =>
      [...canvas.getContext("2d").getImageData(at.x * canvas.width, at.y, 1, 1).data], { x, y }),
    // These two are only for Chromium.
    startClock: async () => {
      session = await page.context().newCDPSession(page);
      await session.send("Performance.enable", { timeDomain: "threadTicks" });
    },
    busyTime: async () => {
      await nextFrame(page);
      const { metrics } = await session.send("Performance.getMetrics");
      return metrics.find(({ name }) => name === "TaskDuration").value;
    },
  };
}

async function follow(page, file, steps) {
  const url = pathToFileURL(file).href, actions = actionsOn(page, url), seen = [], requests = [];

  page.on("request", (request) => requests.push(request.url()));
  await actions.open("");
  for (const [action, ...words] of steps) {
    const result = await actions[action](...words);
    if (result !== undefined) seen.push(result);
    if (DRAWN_LATER.includes(action)) await nextFrame(page);
  }

  const others = requests.filter((each) => !/^(data|about):/.test(each) && !each.startsWith(url));
  if (others.length) throw new Error(`it loads ${others}`);
  return seen;
}

withBrowser(process.argv[2], async (browser) => {
  let page;
  for await (const line of createInterface({ input: process.stdin })) {
    page ??= await browser.newPage();
    page.removeAllListeners("request").removeAllListeners("pageerror");
    try {
      await page.setViewportSize(VIEWPORT);
      console.log(JSON.stringify(await Promise.race([unlessItThrows(page, follow(page, ...JSON.parse(line))),
        sleep(PATIENCE_MILLISECONDS, null, { ref: false }).then(() => Promise.reject(new Error("the steps do not end")))])));
    } catch (error) {
      console.log(JSON.stringify(error.stack));
      page = void await page.close();
    }
  }
});
