// The last release that loads on Node 20 has no types of its own.
declare module "fs-native-extensions" {
  export function tryLock(descriptor: number): boolean;
  export function waitForLockSync(descriptor: number): void;
}
