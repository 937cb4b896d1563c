// speedscope.js FILE: the rows of speedscope's Sandwich table in each of its profiles.
const { withPage } = require("./browser.js");

const INDEX = `file://${require.resolve("speedscope/dist/release/index.html")}`;

async function tablesOf(page, file) {
  await page.goto(INDEX);
  await page.setInputFiles("input[type=file]", file);
  await page.getByText("Sandwich").click();
  await page.waitForSelector("table > tr");

  const tables = [];
  const count = Number(/\(\d+\/(\d+)\)/.exec(await page.innerText("body"))?.[1] ?? 1);
  for (let i = 1; i < count; i++) await page.keyboard.press("p");
  for (let i = 0; i < count; i++, await page.keyboard.press("n")) {
    if (count > 1) await page.getByText(`(${i + 1}/${count})`).waitFor();
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    tables.push(
      await page.$$eval("table > tr", (rows) => rows.map((row) => Array.from(row.cells, (cell) => cell.textContent))),
    );
  }
  return tables;
}

// The table has only the rows that are on the screen.
withPage(
  (page) => {
    page.on("dialog", (alert) => {
      throw new Error(alert.message());
    });
    return tablesOf(page, process.argv[2]);
  },
  { viewport: { width: 800, height: 1600 } },
);
