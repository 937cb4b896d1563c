// Uses the HTML page as a person would, and prints what each "look" step sees.
// usage: node page.js FILE STEPS     STEPS is JSON: a list of [action, argument...]
const { pathToFileURL } = require("node:url");
const { withPage } = require("./browser.js");

function look() {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const values = (within) => all("data", within).map((figure) => Number(figure.value));
  const card = (id) => {
    const within = document.getElementById(id);
    const figures = all("tr:has(th)", within).map((row) => [row.className, values(row)]);
    return { name: within.querySelector("h2")?.textContent, text: within.innerText, ...Object.fromEntries(figures) };
  };
  const titles = all("#table-head th").map((cell) => cell.textContent);
  return {
    selected: card("selected"),
    tooltip: card("tooltip"),
    stack: all("#stack .name").map((name) => name.textContent),
    callees: all("#callees .name").map((name) => name.textContent),
    table: all("#table-body tr").map((row) => Object.fromEntries(
      [...row.cells].map((cell, index) => [titles[index], values(cell)[0] ?? cell.textContent]))),
    matched: values(document.getElementById("matched"))[0] ?? null,
    facts: all("#facts dd").map((fact) => fact.textContent),
    isZoomed: !document.getElementById("reset").hidden,
    notes: document.getElementById("notes").innerText,
    background: getComputedStyle(document.body).backgroundColor,
    overflows: document.documentElement.scrollWidth > innerWidth,
    injected: all("b:not(#matched b), img").length,
  };
}

withPage(async (page) => {
  const seen = [], requests = [], session = await page.context().newCDPSession(page);
  // Across the chart, x is a part of its width, and so is y of its height if it is below 1.
  const place = async (x, y) => {
    const box = await page.locator("#chart").boundingBox();
    return [box.x + x * box.width, box.y + (y < 1 ? y * box.height : y)];
  };
  const actions = {
    keys: async (...keys) => { for (const key of keys) await page.keyboard.press(key); },
    type: (text) => page.keyboard.type(text),
    click: (selector) => page.click(selector),
    clickAt: async (x, y) => page.mouse.click(...await place(x, y)),
    hover: async (x, y) => page.mouse.move(...await place(x, y)),
    scrollToEnd: (selector) => page.locator(selector).evaluate((area) => { area.scrollTop = area.scrollHeight; }),
    thread: (tid) => page.selectOption("#thread", String(tid)),
    resize: (width, height) => page.setViewportSize({ width, height }),
    look: async () => seen.push(await page.evaluate(look)),
    busyTime: async () => {
      const { metrics } = await session.send("Performance.getMetrics");
      seen.push(metrics.find(({ name }) => name === "TaskDuration").value);
    },
    color: async (x, y) => seen.push(await page.locator("#picture").evaluate((canvas, at) =>
      [...canvas.getContext("2d").getImageData(at.x * canvas.width, at.y, 1, 1).data], { x, y })),
  };

  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(process.argv[2]).href);
  for (const [action, ...words] of JSON.parse(process.argv[3])) {
    await actions[action](...words);
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  }
  if (requests.filter((url) => !url.startsWith("data:")).length > 1) throw new Error(`it loads ${requests}`);
  return seen;
});
