// One user's machine: a private home, a cleared environment, the real binary and the fake agent.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { expect } from "@playwright/test";

const CHECKOUT = resolve(import.meta.dirname, "../../..");
const BINARY = process.env.RADIAN_TEST_BINARY ?? join(CHECKOUT, "target/debug/radian");

export class Machine {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "radian-web-")));
  readonly env = {
    PATH: process.env.PATH,
    HOME: join(this.root, "home"),
    RADIAN_HOME: join(this.root, "home/.radian"),
    GIT_CONFIG_NOSYSTEM: "1",
  };
  readonly fakeAgent = join(CHECKOUT, "tests/fixtures/fake-agent");
  port = 0;
  /** More of the user's configuration, read when the hub next starts. */
  config = `agent.default = "fake"\nagents.fake.command = ["${this.fakeAgent}"]`;
  private hub?: ChildProcess;

  constructor() {
    this.write(
      "home/.gitconfig",
      "[user]\nname = Owner\nemail = owner@example.com\n[init]\ndefaultBranch = main\n",
    );
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  write(path: string, contents: string | Buffer) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), contents);
  }

  read(path: string) {
    return readFileSync(join(this.root, path), "utf8");
  }

  run(program: string, args: string[], dir = ".", input = "") {
    const options = {
      cwd: join(this.root, dir),
      env: this.env,
      input,
      stdio: "pipe",
      maxBuffer: 1 << 28,
    } as const;
    return execFileSync(program, args, options).toString().trim();
  }

  radian(args: string[], dir = ".", input = "") {
    return this.run(BINARY, args, dir, input);
  }

  /** A git repository that radian knows nothing of. */
  checkout(name: string, files: Record<string, string> = {}) {
    for (const [path, text] of Object.entries({ "README.md": "# Sample\n", ...files })) {
      this.write(join(name, path), text);
    }
    this.run("sh", ["-c", "git init -q && git add -A && git commit -qm Start"], name);
    return join(this.root, name);
  }

  /** A registered repository, whose tasks must pass `checks`. `config` is more of its configuration. */
  project(name: string, { files = {}, checks = ["true"], config = "" } = {}) {
    this.checkout(name, files);
    this.radian(["arc", "init"], name);
    this.write(
      `${name}/.radian/arc/config.toml`,
      `${config}\n[gate.profiles.default]\ncommands = ${JSON.stringify(checks)}\n`,
    );
    this.radian(["hub", "add", name]);
    return {
      arc: (...args: string[]) => this.radian(["arc", ...args], name),
      git: (...args: string[]) => this.run("git", args, name),
    };
  }

  /** Calls the API with the hub's token: a POST if there is a body. */
  async api(path: string, body?: object) {
    const headers = { authorization: `Bearer ${this.read("home/.radian/hub/token").trim()}` };
    const write = body && { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(this.url + path, { headers, ...write });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }

  signInLink() {
    return /http\S+\/sign-in#\S+/.exec(this.radian(["hub", "pair", "--web"]))?.[0] ?? "";
  }

  /** On the same port as before, if it ran before. */
  async startHub() {
    this.port ||= await freePort();
    this.write("home/.radian/config/config.toml", `hub.port = ${this.port}\n${this.config}\n`);
    const hub = spawn(BINARY, ["hub"], {
      env: this.env,
      cwd: this.root,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.hub = hub;
    await new Promise((listening, failed) => {
      createInterface(hub.stdout).on("line", (line) => line.startsWith("hub: listening") && listening(line));
      hub.on("exit", () => failed(new Error("the hub did not start")));
    });
  }

  /** It keeps its connections open, and answers none of them until the returned function is called. */
  freezeHub() {
    this.hub?.kill("SIGSTOP");
    return () => this.hub?.kill("SIGCONT");
  }

  async stopHub(signal: NodeJS.Signals = "SIGTERM") {
    this.hub?.kill("SIGCONT");
    if (this.hub?.kill(signal)) await once(this.hub, "exit");
    this.hub = undefined;
  }

  async dispose() {
    await this.stopHub();
    // Workers and session hosts outlive a hub by design. One may start another, or write, as it is killed.
    await expect(() => {
      const pids = this.processes();
      for (const pid of pids) process.kill(pid, "SIGKILL");
      expect(pids).toEqual([]);
      rmSync(this.root, { recursive: true, force: true });
    }).toPass({ intervals: [20], timeout: 30_000 });
  }

  /** Their sandboxes end with them. */
  private processes() {
    const isOurs = (pid: number) => {
      try {
        return readFileSync(`/proc/${pid}/environ`, "utf8")
          .split("\0")
          .includes(`RADIAN_HOME=${this.env.RADIAN_HOME}`);
      } catch {
        return false;
      }
    };
    return readdirSync("/proc").map(Number).filter(isOurs);
  }
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
