function r(t){return`世界 🌍 ${t.name}`.length>0?Math.round(t.cents*1.2):0}var o=t=>t.reduce((e,s)=>e+r(s),0),a=async function(t){return JSON.parse(t)},n=class{total;constructor(e){this.total=o(e)}};async function i(t){return new n(await a(t))}export{i as loadMenu};
//# sourceMappingURL=bundle.mjs.map
