// A small shop that stalls now and then under its own traffic. `./dev demo` watches it.
'use strict';
const { execSync } = require('child_process');
const crypto = require('crypto');
const http = require('http');

const catalogue = JSON.stringify(Array.from({ length: 100_000 }, (_, id) => ({ id, name: `Item ${id}` })));

function listProducts() {
  return JSON.parse(catalogue).slice(0, 10);
}

function logIn(password) {
  return crypto.pbkdf2Sync(password, 'salt', 200_000, 32, 'sha512').toString('hex');
}

function printInvoice() {
  return execSync('sleep 0.25').toString();
}

function checkCoupon(code) {
  return /^(\w+-?)+$/.test(code);
}

const routes = {
  '/': () => 'welcome',
  '/products': listProducts,
  '/login': () => logIn('hunter2'),
  '/invoice': printInvoice,
  '/coupon': () => checkCoupon('SPRING2027SPRING2027XY!'),
};

const server = http.createServer((request, response) => response.end(JSON.stringify(routes[request.url]?.())));

server.listen(0, '127.0.0.1', () => {
  const agent = new http.Agent({ keepAlive: true });
  const get = (path) => http.get({ host: '127.0.0.1', port: server.address().port, path, agent }, (reply) => reply.resume());
  const slow = ['/login', '/products', '/invoice', '/products', '/coupon'];
  let visits = 0;
  setInterval(get, 20, '/');
  setInterval(() => get(slow[visits++ % slow.length]), 1300);
});
