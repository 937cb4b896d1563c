// A timer whose third tick keeps the event loop waiting.
function fibo(n) {
  return n < 2 ? n : fibo(n - 1) + fibo(n - 2);
}

let ticks = 0;
const timer = setInterval(function tick() {
  if (++ticks === 3) console.log(fibo(36));
  if (ticks === 5) clearInterval(timer);
}, 10);
