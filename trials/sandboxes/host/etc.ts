import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { ifPossible } from "../../../common/errors.ts";
import { within } from "./folders.ts";

/** What programs need of `/etc`. The rest holds the host's accounts, keys and the settings of its agents. */
const needed =
  /^(alternatives|ld\.so\..*|ld-musl.*|localtime|timezone|os-release|mime\.types|protocols|services|fonts|terminfo|crypto-policies|ca-certificates|java.*|python.*|perl|php|R|maven)$/;
const certificates = [
  "ssl/certs",
  "ssl/cert.pem",
  "ssl/ca-bundle.pem",
  "ssl/openssl.cnf",
  "pki/ca-trust",
  "pki/tls/certs",
  "pki/tls/cert.pem",
  "pki/tls/openssl.cnf",
];
const large = ["alternatives", "ssl/certs", "pki/ca-trust", "ca-certificates"];

export const user = { name: "trial", id: "1000", home: "/trial/home" };

/**
 * Writes the containers' `/etc`: a copy, because one mount a trial is much cheaper than twenty.
 * Gives the host's folders that are too large to copy, for which it holds mount points.
 */
export function writeEtc(folder: string): string[] {
  const toMount: string[] = [];
  mkdirSync(folder);
  for (const name of [...readdirSync("/etc").filter((each) => needed.test(each)), ...certificates]) {
    const source = join("/etc", name);
    if (!existsSync(source)) continue;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const real = realpathSync(source);
    if (within("/usr", real)) symlinkSync(real, join(folder, name));
    else if (large.includes(name) && readdirSync(real).length > 1) {
      mkdirSync(join(folder, name));
      toMount.push(source);
    } else copy(real, join(folder, name));
  }
  const files = {
    passwd: `${user.name}:x:${user.id}:${user.id}::${user.home}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`,
    group: `${user.name}:x:${user.id}:\nnogroup:x:65534:\n`,
    hosts: `127.0.0.1 localhost ${user.name}\n::1 localhost\n`,
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "resolv.conf": "",
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return toMount;
}

/** The host's resolver settings, as they are now. */
export function resolverFiles(): string[] {
  return ["/etc/resolv.conf", "/etc/hosts"].filter((file) => ifPossible(() => statSync(file).isFile()));
}

function copy(source: string, target: string): void {
  const found = lstatSync(source);
  if (found.isSymbolicLink()) symlinkSync(readlinkSync(source), target);
  // What the host keeps from its other users is kept from trials too.
  else if ((found.mode & 0o004) === 0) return;
  else if (found.isFile()) copyFileSync(source, target);
  else if (found.isDirectory()) {
    mkdirSync(target);
    for (const name of readdirSync(source)) copy(join(source, name), join(target, name));
  }
}
