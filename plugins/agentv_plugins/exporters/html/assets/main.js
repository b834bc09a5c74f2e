// Starts the page.

function wireTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const choose = (dark) => {
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    fill(byId("theme"), dark ? "Light theme" : "Dark theme").onclick = () => choose(!dark);
  };
  system.onchange = () => choose(system.matches);
  choose(system.matches);
}

document.addEventListener("keydown", (event) => {
  if (hasModifier(event) || event.target.matches("input, textarea, select")) return;
  const keys = view.label ? LABELLING_KEYS : detail.open ? CASE_KEYS : { "/": () => byId("search").focus() };
  const action = keys[event.key.toLowerCase()];
  if (!action || (event.key === "Enter" && event.target.matches("button, a, summary"))) return;
  event.preventDefault();
  action();
});

for (const node of document.querySelectorAll("[data-section]")) node.onclick = () => byId(node.dataset.section).scrollIntoView();
wireTheme();
wireDetail();
wireMatrix();
wireLabelling();
drawOverview();
drawCharts();
drawFindings();
followAddress();
addEventListener("popstate", followAddress);
