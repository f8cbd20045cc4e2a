// A TUI plugin that records the sandbox's last call for attention: CI has no speaker or desktop.
import { writeFileSync } from "node:fs";

export default {
  id: "attention-log",
  async tui({ attention }) {
    const notify = attention.notify.bind(attention);
    attention.notify = (request) => {
      if (request.sound?.name === "permission") {
        writeFileSync(`${process.env.HOME}/attention.json`, JSON.stringify(request));
      }
      return notify(request);
    };
  },
};
