// mermaid.js FILE [PICTURE]: what Mermaid draws for a flowchart, with its default settings.
const fs = require("node:fs");
const { withPage } = require("./browser.js");

const [file, picture] = process.argv.slice(2);

withPage(async (page) => {
  await page.addScriptTag({ path: require.resolve("mermaid/dist/mermaid.min.js") });
  const drawn = await page.evaluate(async (text) => {
    document.body.innerHTML = (await window.mermaid.render("chart", text)).svg;
    const texts = (selector) => Array.from(document.querySelectorAll(selector), (label) => label.textContent);
    return {
      nodes: texts(".node"),
      edges: texts(".edgeLabel"),
      width: document.querySelector("svg").viewBox.baseVal.width,
    };
  }, fs.readFileSync(file, "utf8"));
  if (picture) await page.screenshot({ path: picture, fullPage: true });
  return drawn;
});
