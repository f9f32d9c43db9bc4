import { setUpAnalytics } from "./analytics.js";
import { setUpArena } from "./arena.js";
import { api, guarded } from "./common.js";
import { setUpPlay } from "./play.js";
import { setUpStudy } from "./study.js";

await guarded(document.body, async () => {
  const tasks = Object.fromEntries((await api("tasks")).map((task) => [task.name, task]));
  // Each tab's set-up may return what to do whenever the tab is opened.
  const tabs = Object.entries({ play: setUpPlay, arena: setUpArena, analytics: setUpAnalytics, study: setUpStudy }).map(([name, setUp]) => {
    const section = document.getElementById(name);
    return { hash: `#${name}`, section, opened: setUp(section, tasks) };
  });
  window.onhashchange = () => {
    const current = tabs.find((tab) => tab.hash === location.hash) ?? tabs[0];
    for (const tab of tabs) {
      tab.section.hidden = tab !== current;
      document.querySelector(`nav a[href="${tab.hash}"]`).ariaCurrent = tab === current ? "page" : null;
    }
    current.opened?.();
  };
  window.onhashchange();
})();
