import { expect, test } from "vitest";
import { layOut, NODE } from "./layout";

function seeded(seed: number) {
  let state = seed;
  return (below: number) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}

test("each task lies below its dependencies, and no two overlap", () => {
  for (let seed = 1; seed <= 200; seed++) {
    const random = seeded(seed);
    const tasks = Array.from({ length: 2 + random(25) }, (_, place) => ({
      id: `t${place}`,
      after: [...new Set(Array.from({ length: place && random(3) }, () => `t${random(place)}`))],
    })).reverse();
    const { nodes, width } = layOut(tasks);
    for (const { id, after } of tasks) {
      for (const first of after) expect(nodes.get(first).y).toBeLessThan(nodes.get(id).y);
    }
    for (const one of nodes.values()) {
      const near = [...nodes.values()].filter(
        (other) => other.y === one.y && Math.abs(other.x - one.x) < NODE.width,
      );
      expect([near.length, one.x >= NODE.width / 2, one.x + NODE.width / 2 <= width]).toEqual([
        1,
        true,
        true,
      ]);
    }
  }
});

test("a cycle is drawn, and a task that stands alone is not", () => {
  const tasks = [
    { id: "a", after: ["b"] },
    { id: "b", after: ["a"] },
    { id: "alone", after: ["of-another-plan"] },
  ];
  expect([...layOut(tasks).nodes.keys()]).toEqual(["a", "b"]);
});
