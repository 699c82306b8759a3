import { Item, withTax } from "./tax";

const sumPrices = (items: Item[]): number => items.reduce((sum, item) => sum + withTax(item), 0);

const fetchItems = async function (text: string): Promise<Item[]> {
  return JSON.parse(text);
};

class Menu {
  total: number;
  constructor(items: Item[]) {
    this.total = sumPrices(items);
  }
}

export async function loadMenu(text: string): Promise<Menu> {
  return new Menu(await fetchItems(text));
}
