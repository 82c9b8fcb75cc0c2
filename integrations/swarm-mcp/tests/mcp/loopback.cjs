// Loaded before a server that would listen on every interface. Binds it to a free port on
// loopback, and writes that address to the file named by NOTE.
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    const { address, port } = this.address();
    require("node:fs").writeFileSync(process.env.NOTE, `${address}:${port}\n`);
  });
};
