import { protocol } from "../../study.ts";

const edits = `case $V$n in
  new1 | old2) echo 'total = 2' >shop.py ;;
  new3) echo 'total = 3' >shop.py ;;
esac; echo 'Done. I fixed it.'`;

/** A study of a small repair. The new arm gains case 1 and loses case 2, and both arms fail the rest. */
export function repair(script = edits, { baseline, ...rest } = {}) {
  const outcomes = { fixed: { when: { run: "sh hidden.sh", files: ["hidden.sh"] } } };
  return protocol(script, { baseline, outcomes, ...rest });
}

export function repairFiles(count = 5) {
  const rows = Array.from({ length: count }, (_, at) => `${at + 1},${at + 1},shop\n`);
  return {
    "cases.csv": `id,input,workspace\n${rows.join("")}`,
    "shop/shop.py": "total = 1\n",
    "hidden.sh": `grep -q 'total = 2' shop.py && exit 0\necho "FAILED test_total: got $(cat shop.py)"; exit 1\n`,
  };
}
