// Takes the TUI entry's place under `opencode serve`, and hands what it would show to the test.
export default {
  id: "stand-in-tui",
  async server(_input, { url }) {
    const channel = new BroadcastChannel("landstrip");
    channel.onmessage = async ({ data }) => {
      if (data.type === "ping") return channel.postMessage({ type: "hello" });
      const response = await fetch(url, { method: "POST", body: JSON.stringify(data) });
      const value = (await response.json()) ?? undefined;
      if (data.type === "select") channel.postMessage({ type: "answer", id: data.id, value });
    };
    return { dispose: async () => channel.close() };
  },
};
