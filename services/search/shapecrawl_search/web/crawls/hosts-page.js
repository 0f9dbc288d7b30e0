// The hosts of all crawls.

import { byId, say } from "../common/dom.js";
import { IDLE, poll, troubleText } from "../common/polling.js";
import { openPage } from "../common/shell.js";
import { hostTable } from "./host-table.js";

await openPage("Hosts");
const updateHosts = hostTable(byId("hosts"), { limit: 50, onChange: () => updateNow() });
const updateNow = poll(
  (signal) => updateHosts(signal).then(() => IDLE / 2),
  (error) => say(byId("trouble"), troubleText(error)),
);
