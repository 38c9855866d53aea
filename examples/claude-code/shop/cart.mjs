export function total(cart) {
  return cart.reduce((sum, { cents, count }) => sum + cents * count, 0);
}

export function format(cents) {
  return `$${(cents / 100).toFixed(2)}`;
}
