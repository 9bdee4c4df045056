const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const documentSelector = [
  { scheme: "file", language: "kosumi" },
  { scheme: "untitled", language: "kosumi" },
  { scheme: "file", pattern: "**/*.{fml,fll,fcl,fis,ttl,owl,owx,rdf,nt}" },
];
let client;

function start() {
  const command = vscode.workspace.getConfiguration("kosumi").get("path");
  client = new LanguageClient("kosumi", "Kosumi", { command, args: ["lsp"] }, { documentSelector });
  return client.start().catch(() => {
    vscode.window.showErrorMessage(`Cannot run "${command} lsp". Set kosumi.path to the command.`);
  });
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

exports.activate = (context) => {
  context.subscriptions.push(
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("kosumi.path")) stop().then(start);
    }),
  );
  return start();
};
exports.deactivate = stop;
