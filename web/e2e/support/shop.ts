// A small repository and a change to it, as real as a screenshot needs.

const CART = `import { type Item, priceOf } from "./catalog";

export interface Cart {
  items: Item[];
  country: string;
}

/** The sum of the cart, in cents. */
export function total(cart: Cart): number {
  const sum = cart.items.reduce((all, item) => all + priceOf(item), 0);
  return sum + shipping(cart.country);
}

function shipping(country: string): number {
  return country === "NL" ? 395 : 995;
}
`;

const SHOP = {
  "src/cart.ts": CART,
  "src/legacy/coupons.js": "// Coupons were never released.\nmodule.exports = {};\n",
  "docs/prices.md": "# Prices\n\nAll amounts are in cents.\nShipping depends on the country.\n",
};

/** The files that the agent writes. */
const DISCOUNTS = {
  "src/cart.ts": CART.replace('"./catalog";', '"./catalog";\nimport { discounted } from "./discount";')
    .replace("  country: string;", "  country: string;\n  code?: string;")
    .replace(
      "The sum of the cart, in cents.",
      "The sum of the cart after its discount, in cents. Shipping is never discounted.",
    )
    .replace("return sum +", "return discounted(sum, cart.code) +"),
  "src/discount.ts": `const PERCENT_OFF: Record<string, number> = { WELCOME: 10, STAFF: 25 };

export function discounted(cents: number, code = ""): number {
  const percent = PERCENT_OFF[code.toUpperCase()] ?? 0;
  return cents - (cents * percent) / 100;
}
`,
};

const REPORT =
  "Carts now take a discount `code`. It applies to the items and **not** to shipping. I also removed the unused coupon module.";

/** The fake agent follows a script in the repository, so that the brief can read like one. */
export const FILES = {
  ...SHOP,
  ...Object.fromEntries(Object.entries(DISCOUNTS).map(([path, text]) => [`agent/${path}`, text])),
  "agent/script": `THINK: The total is worked out in one place.
RUN: cp agent/src/* src/
RUN: rm -rf src/legacy; [ -e docs/pricing.md ] || mv docs/prices.md docs/pricing.md
COST: 0.42
SAY: ${REPORT}
`,
};

export const BRIEF =
  "Add discount codes to the cart\n\nA code takes a percentage off the items.\n\nOBEY: cat agent/script";
