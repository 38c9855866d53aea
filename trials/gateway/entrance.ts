import { randomBytes } from "node:crypto";
import type { Duplex } from "node:stream";
import type { Subject } from "../../protocols/protocol.ts";

const closed = JSON.stringify({
  error: { type: "permission_error", message: "The lab's gateway takes calls only while the subject's command runs." },
});

export const newKey = (): string => `lab-${randomBytes(24).toString("hex")}`;

/** One environment's way to the gateway. A service outlives a trial, so the key is the same for all of its trials. */
export class GatewayEntrance {
  readonly key = newKey();
  /** Takes the connections while a trial runs. */
  session: ((connection: Duplex) => void) | undefined;

  /** A call outside a trial would be in no record, so it is refused, with a reason that a service can print. */
  readonly accept = (connection: Duplex): void => {
    if (this.session) {
      this.session(connection);
      return;
    }
    connection.on("error", () => {});
    connection.once("data", () => {
      const head = `HTTP/1.1 403 Forbidden\r\ncontent-type: application/json\r\ncontent-length: ${closed.length}`;
      connection.end(`${head}\r\nconnection: close\r\n\r\n${closed}`);
    });
  };

  /** These variables, with the gateway's if the subject has a model. */
  async variables(own: Record<string, string>, { models }: Subject, url?: string): Promise<Record<string, string>> {
    if (url === undefined) return own;
    const { nameRoles, variablesFor } = await import("./roles.ts");
    return withGateway(own, variablesFor(nameRoles(models), url, this.key));
  }
}

/** The gateway's address and key always hold. Its other variables are defaults, which an arm may be changing. */
export function withGateway(own: Record<string, string>, gateway: Record<string, string> = {}): Record<string, string> {
  const fixed = Object.entries(gateway).filter(([name]) => /_(URL|BASE|KEY|TOKEN)$/.test(name));
  return { ...gateway, ...own, ...Object.fromEntries(fixed) };
}
