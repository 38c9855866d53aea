import { BlockList, isIP } from "node:net";
import { homedir } from "node:os";
import { literalPattern } from "../../common/text.ts";
import { type Span, spansOf } from "./spans.ts";

const user = String.raw`[\p{L}\d_](?:[\p{L}\d_.-]*[\p{L}\d_])?`;
/** Not within a web address or a relative path, such as `app/home/index`. */
const pathStart = String.raw`(?<![\p{L}\d_.})\]]\\?)`;

/** Home folders, up to the user's name: this user's wherever it is, and anyone's in the usual places. */
export function homePaths(text: string): Span[] {
  const home = homedir().replace(/\/+$/, "");
  const forms = [
    String.raw`${pathStart}(?:/var|/mnt/[a-z])?\\?/(?:home|Users)\\?/${user}`,
    String.raw`\b[A-Za-z]:\\{1,4}[Uu]sers\\{1,4}${user}`,
    `${pathStart}/root(?=/)`,
    ...(home.lastIndexOf("/") > 0 ? [String.raw`${literalPattern(home)}(?![\w-])`] : []),
  ];
  return spansOf(text, new RegExp(forms.join("|"), "gu"));
}

const privateRanges = new BlockList();
for (const range of [
  "10.0.0.0/8",
  "172.16.0.0/12",
  "192.168.0.0/16",
  "100.64.0.0/10",
  "169.254.0.0/16",
  "fc00::/7",
  "fe80::/10",
]) {
  const [address = "", prefix] = range.split("/");
  privateRanges.addSubnet(address, Number(prefix), familyOf(address));
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}

const address =
  /(?<![a-z\d]|\d\.)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<![a-z\d])f[c-e][\da-f]{2}:[\da-f:]{1,34}[\da-f](?![a-z\d])/gi;

/** Loopback is not among them: it is the same everywhere, and gives nothing away. */
export function privateAddresses(text: string): Span[] {
  return spansOf(text, address).filter(({ start, end }) => {
    const found = text.slice(start, end);
    return isIP(found) !== 0 && privateRanges.check(found, familyOf(found));
  });
}

/** The listed hosts, and every name under one. */
export function hostNames(text: string, hosts: readonly string[]): Span[] {
  if (hosts.length === 0) return [];
  const names = hosts.map((host) => literalPattern(host.replace(/^\*?\./, ""))).sort((a, b) => b.length - a.length);
  return spansOf(text, new RegExp(String.raw`(?<![a-z\d])(?:${names.join("|")})(?![a-z\d])`, "gi")).map(
    ({ start, end }) => {
      const below = /[a-z\d][a-z\d.-]*$/i.exec(text.slice(Math.max(0, start - 100), start))?.[0] ?? "";
      return { start: start - below.length, end };
    },
  );
}
