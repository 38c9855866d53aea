import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { basename, dirname } from "node:path";

const nothing = Buffer.alloc(0);
const newFile = () => ({ bytes: nothing, synced: nothing });
const newFolder = () => ({ names: new Map(), synced: new Map() });
const kindOf = (node) => ({ isDirectory: () => Boolean(node.names), isFile: () => !node.names });

export function systemError(code, path) {
  return Object.assign(new Error(`${code}: ${path}`), { code, syscall: "simulated" });
}

/**
 * A disk in memory that promises what POSIX does and no more: a file's bytes last once the file is synced, and its
 * name once its folder is. `world.write` is asked before every change, and may fail it or kill the process there.
 */
export class Disk {
  top = newFolder();
  #open = new Map();
  #descriptors = 1e6;

  constructor(root, world) {
    this.root = root;
    this.world = world;
  }

  owns(target) {
    return typeof target === "number" ? target >= 1e6 : String(target).startsWith(this.root);
  }

  find(target) {
    if (typeof target === "number") return this.#open.get(target).node;
    const parts = target.slice(this.root.length).split("/").filter(Boolean);
    return parts.reduce((node, name) => node?.names?.get(name), this.top);
  }

  #get(target) {
    const node = this.find(target);
    if (!node) throw systemError("ENOENT", target);
    return node;
  }

  #create(path, node) {
    const folder = this.#get(dirname(path));
    this.world.write("create", path);
    folder.names.set(basename(path), node);
    return node;
  }

  /** Of what was not synced, some is kept: part of a file's new bytes, perhaps with zeros after it, and some names. */
  losePower(random, node = this.top) {
    if (node.names) {
      for (const name of new Set([...node.names.keys(), ...node.synced.keys()])) {
        if (node.names.get(name) === node.synced.get(name) || random() < 0.4) continue;
        if (node.synced.has(name)) node.names.set(name, node.synced.get(name));
        else node.names.delete(name);
      }
      for (const child of node.names.values()) this.losePower(random, child);
    } else if (node.bytes !== node.synced) {
      const { bytes, synced } = node;
      const kept = bytes.subarray(0, synced.length + random() * (bytes.length - synced.length + 1));
      const isAppended = bytes.subarray(0, synced.length).equals(synced);
      const fates = isAppended ? [synced, kept, Buffer.concat([kept], bytes.length), bytes] : [synced, bytes];
      node.bytes = fates[Math.floor(random() * fates.length)];
    }
    this.#sync(node);
  }

  #sync(node) {
    node.synced = node.names ? new Map(node.names) : node.bytes;
  }

  existsSync = (path) => Boolean(this.find(path));
  realpathSync = (path) => this.#get(path) && path;
  chmodSync = () => {};
  closeSync = (descriptor) => void this.#open.delete(descriptor);
  statSync = (target) => {
    const node = this.#get(target);
    return { ...kindOf(node), size: node.bytes?.length ?? 0 };
  };
  lstatSync = this.statSync;
  fstatSync = this.statSync;
  readFileSync = (path, encoding) => (encoding ? this.#get(path).bytes.toString() : Buffer.from(this.#get(path).bytes));
  readSync = (descriptor, buffer, at, length, from) =>
    this.#get(descriptor).bytes.copy(buffer, at, from, from + length);

  readdirSync = (path, options = {}) =>
    [...this.#get(path).names].flatMap(([name, node]) => [
      options.withFileTypes ? { name, ...kindOf(node) } : name,
      ...(options.recursive && node.names ? this.readdirSync(`${path}/${name}`, options) : []).map(
        (inner) => `${name}/${inner}`,
      ),
    ]);

  mkdirSync = (path) => {
    if (this.find(path)) return undefined;
    const first = this.mkdirSync(dirname(path));
    this.#create(path, newFolder());
    return first ?? path;
  };
  mkdtempSync = (prefix) => this.mkdirSync(`${prefix}${this.#descriptors++}`);

  openSync = (path, flags) => {
    const creates = typeof flags === "number" ? flags & fs.constants.O_CREAT : flags !== "r";
    if (flags === "wx" && this.find(path)) throw systemError("EEXIST", path);
    const node = creates ? (this.find(path) ?? this.#create(path, newFile())) : this.#get(path);
    if (flags === "w") node.bytes = nothing;
    this.#open.set(this.#descriptors, { node, path });
    return this.#descriptors++;
  };

  /** Every write of the lab's goes to a file's end. */
  writeFileSync = (target, content) => {
    const { node, path } = this.#open.get(typeof target === "number" ? target : this.openSync(target, "w"));
    const bytes = Buffer.from(content);
    const add = (count) => {
      node.bytes = Buffer.concat([node.bytes, bytes.subarray(0, count)]);
    };
    this.world.write("write", path, (random) => {
      const anywhere = Math.floor(random() * bytes.length);
      const lineEnd = Math.max(0, bytes.indexOf("\n", anywhere));
      add([0, anywhere, lineEnd, lineEnd + 1][Math.floor(random() * 4)]);
    });
    add(bytes.length);
  };

  fsyncSync = (descriptor) => {
    const { node, path } = this.#open.get(descriptor);
    const isSame = ([name, child]) => node.synced.get(name) === child;
    if (node.names ? node.names.size === node.synced.size && [...node.names].every(isSame) : node.bytes === node.synced)
      return;
    this.world.write("sync", path);
    if (!this.world.isLying) this.#sync(node);
    this.world.synced(path, node.bytes);
  };
  fdatasyncSync = this.fsyncSync;

  ftruncateSync = (descriptor, length) => {
    const { node, path } = this.#open.get(descriptor);
    this.world.write("remove", path);
    node.bytes = node.bytes.subarray(0, length);
  };

  renameSync = (from, to) => {
    this.#create(to, this.#get(from));
    this.#get(dirname(from)).names.delete(basename(from));
  };

  rmSync = (path) => {
    if (!this.find(path)) return;
    this.world.write("remove", path);
    this.#get(dirname(path)).names.delete(basename(path));
  };

  /** Each step takes a while, so that other work gets in between. */
  async #later(step, ...given) {
    await this.world.latency(3);
    return step(...given);
  }

  fsync = (descriptor, done) => void this.#later(this.fsyncSync, descriptor).then(() => done(null), done);

  promises = {
    rename: (from, to) => this.#later(this.renameSync, from, to),
    rm: (path) => this.#later(this.rmSync, path),
    open: async (path, flags) => {
      const descriptor = await this.#later(this.openSync, path, flags);
      return { sync: () => this.#later(this.fsyncSync, descriptor), close: async () => this.closeSync(descriptor) };
    },
    writeFile: async (path, content, { flag = "w", flush } = {}) => {
      const descriptor = await this.#later(this.openSync, path, flag);
      this.writeFileSync(descriptor, content);
      if (flush) await this.#later(this.fsyncSync, descriptor);
    },
  };
}

/** Sends each call on a path of the current disk to it, and any other to the real one. */
export function installDisk(current) {
  const { promises, ...calls } = new Disk();
  for (const [module, names, own] of [
    [fs, Object.keys(calls).filter((name) => /sync$/i.test(name)), (disk) => disk],
    [fs.promises, Object.keys(promises), (disk) => disk.promises],
  ]) {
    for (const name of names) {
      const real = module[name];
      const call = (target, ...rest) =>
        current()?.owns(target) ? own(current())[name](target, ...rest) : real(target, ...rest);
      module[name] = Object.assign(call, real);
    }
  }
  syncBuiltinESMExports();
}
