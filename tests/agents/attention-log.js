// A TUI plugin that records OpenCode's desktop notifications, as CI has no desktop.
import { writeFileSync } from "node:fs";

export default {
  id: "attention-log",
  async tui({ renderer }) {
    renderer.triggerNotification = (message) => {
      writeFileSync(`${process.env.HOME}/notifications`, `${message}\n`, { flag: "a" });
      return true;
    };
  },
};
