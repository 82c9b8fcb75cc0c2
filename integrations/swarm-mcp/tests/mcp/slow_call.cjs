// Loaded before server-everything. Writes to the file named by SLOW_CALL once the server has read
// a call to its slow tool, so that a test can kill it in the middle of that call.
const parse = JSON.parse;
JSON.parse = (...written) => {
  const message = parse(...written);
  if (message?.params?.name === "trigger-long-running-operation") {
    require("node:fs").writeFileSync(process.env.SLOW_CALL, "read\n");
  }
  return message;
};
