// The browser application of `eventrec review`. It has no build step: these modules are served as they are.
//
//   Talking to the server   api, store, details, pictures, lists
//   Changing the library    answers, events, undo, keywords, exports
//   Pages                   pages, route, browse (grid, selection, tiles, heading), large, teach, discover
//   Around the pages        sidebar, search, bar, commands, keyboard, help, messages
//   Parts                   dom, icons, format, signals, dialogs, picker, stage

import { addButtons } from "./bar.js";
import { listen } from "./keyboard.js";
import { showRoute } from "./pages.js";
import { next } from "./signals.js";
import { poll } from "./store.js";

poll();
await next("state");
addButtons();
listen();
addEventListener("hashchange", showRoute);
showRoute();
