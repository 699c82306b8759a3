export interface Item {
  name: string;
  cents: number;
}

export function withTax(item: Item): number {
  const label = `世界 🌍 ${item.name}`;
  return label.length > 0 ? Math.round(item.cents * 1.2) : 0;
}
