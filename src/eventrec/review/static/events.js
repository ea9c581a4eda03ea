// Adding, describing, renaming, merging and removing events.

import { inOrder, post } from "./api.js";
import { cancel, confirm, dialog, field, submit } from "./dialogs.js";
import { button, h } from "./dom.js";
import { toast } from "./messages.js";
import * as router from "./route.js";
import { eventNames, findEvent, refresh, watch } from "./store.js";
import { remember, undo } from "./undo.js";

const HINT =
  "Optional, one on each line. The model looks for photos that match these, such as “a bride and groom”.";

const lines = (area) =>
  area.value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** → the event's name, as the library spells it. */
function change(text, body) {
  return inOrder(text, async () => {
    const { action, name } = await post("events", body);
    if (action != null) remember({ action, text });
    toast(text, "saved", action != null && ["Undo", undo, "U"]);
    return name;
  });
}

export async function addEvent(name, descriptions = []) {
  const known = findEvent(name)?.name;
  const added = known ?? (await change(`Added ${name}`, { do: "add", name, descriptions }));
  await refresh();
  return added;
}

function fields(name, descriptions = []) {
  const input = h("input", {
    type: "text",
    value: name,
    required: true,
    autofocus: true,
    autocomplete: "off",
  });
  const area = h("textarea", { rows: 3 }, descriptions.join("\n"));
  return { input, area };
}

export function newEvent(suggestion = "") {
  const box = dialog("New event");
  const { input, area } = fields(suggestion);
  const add = box.attempt(async () => {
    if (!input.value.trim()) return;
    const event = await addEvent(input.value.trim(), lines(area));
    box.close();
    router.go({ view: "event", event });
  });
  box.show(
    [field("Name", input), field("Descriptions", area, HINT)],
    [cancel(box), submit("Find its photos", add)],
  );
}

export function editEvent(wanted) {
  const event = findEvent(wanted ?? "");
  if (!event) return;
  const { name, descriptions } = event;
  const box = dialog("Edit event");
  const { input, area } = fields(name, descriptions);

  const save = box.attempt(async () => {
    const to = input.value.trim();
    if (!to) return;
    const other = findEvent(to)?.name;
    const merges = other && other !== name;
    const warning = `The photos and answers of “${name}” will belong to “${other}”. You can undo this.`;
    if (merges && !(await confirm("Merge these events?", warning, "Merge"))) return;
    if (lines(area).join("\n") !== descriptions.join("\n")) {
      await change(`Described ${name}`, { do: "describe", name, descriptions: lines(area) });
    }
    if (to !== name) {
      const text = merges ? `Merged ${name} into ${other}` : `Renamed ${name} to ${to}`;
      const renamed = await change(text, { do: "rename", name, to });
      router.go({ view: "event", event: renamed }, { replace: true });
    }
    box.close();
    refresh();
  });

  const drop = box.attempt(async () => {
    await change(`Removed ${name}`, { do: "drop", name });
    box.close();
    refresh();
  });

  box.show(
    [
      field("Name", input, "To merge two events, give this one the other's name."),
      field("Descriptions", area, HINT),
    ],
    [button("Remove", drop, { look: "danger" }), cancel(box), submit("Save", save)],
  );
}

// If the event on show is renamed by an undo or another tab, follow it. If it is removed, leave.
watch(eventNames, (now, before = []) => {
  const route = router.current();
  if (!before.includes(route.event) || now.includes(route.event)) return;
  const added = now.filter((name) => !before.includes(name));
  router.go(added.length === 1 ? { ...route, event: added[0] } : { view: "all" }, {
    replace: true,
  });
});
