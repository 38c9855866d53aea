export { holdsSecrets } from "../../workspace/leaks/names.ts";
