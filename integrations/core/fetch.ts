/** For a URL that the host fetches itself: the proxy's verdict, just as a command would get it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";

import type { Call } from "./call.ts";
import { isOpen } from "./sandbox.ts";

interface Greeting {
  port: number;
  token: string;
}

async function firstLine(input: NodeJS.ReadableStream): Promise<string> {
  const lines = createInterface({ input });
  const ended = once(lines, "close").then(() => [""]);
  const [line] = (await Promise.race([once(lines, "line"), ended])) as string[];
  return line ?? "";
}

/** Opens a tunnel, sends nothing through it, and returns the proxy's status line. */
async function tryTunnel({ port, token }: Greeting, authority: string): Promise<string> {
  const credentials = Buffer.from(`landstrip:${token}`).toString("base64");
  const head = [`CONNECT ${authority} HTTP/1.1`, `Host: ${authority}`];
  const socket = connect(port, "127.0.0.1");
  socket.write([...head, `Proxy-Authorization: Basic ${credentials}`, "", ""].join("\r\n"));
  return firstLine(socket).finally(() => socket.destroy());
}

export async function requireReachable(call: Call, url: URL): Promise<void> {
  if (isOpen(call.rules.settings)) return;
  const name = `${url.hostname}:${url.port || (url.protocol === "https:" ? "443" : "80")}`;
  const { landstrip } = call.rules;
  const launch = landstrip.proxy(await call.policy());
  const proxy = spawn(landstrip.binary, launch.args, {
    cwd: landstrip.project,
    stdio: ["pipe", "pipe", "ignore"],
  });
  try {
    await once(proxy, "spawn");
    call.serve(proxy.stdout, proxy.stdin);
    const greeting = await firstLine(proxy.stdout);
    if (!greeting) throw new Error("The sandbox's proxy did not start.");
    const status = await tryTunnel(JSON.parse(greeting) as Greeting, name);
    if (/^HTTP\/1\.\d 200 /.test(status)) return;
    throw call.refusal({ kind: "domain", operation: "connect", name }, `the proxy said ${status}`);
  } finally {
    proxy.stdin.destroy();
    launch.release();
  }
}
