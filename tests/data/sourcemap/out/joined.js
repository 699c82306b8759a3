"use strict";
Object.defineProperty(exports, "__esModule", { value: true });
exports.withTax = withTax;
function withTax(item) {
    const label = `世界 🌍 ${item.name}`;
    return label.length > 0 ? Math.round(item.cents * 1.2) : 0;
}
"use strict";
Object.defineProperty(exports, "__esModule", { value: true });
exports.loadMenu = loadMenu;
const tax_1 = require("./tax");
const sumPrices = (items) => items.reduce((sum, item) => sum + (0, tax_1.withTax)(item), 0);
const fetchItems = async function (text) {
    return JSON.parse(text);
};
class Menu {
    constructor(items) {
        this.total = sumPrices(items);
    }
}
async function loadMenu(text) {
    return new Menu(await fetchItems(text));
}
