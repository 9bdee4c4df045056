"""An editor for tests and benchmarks: pytest-lsp's client, driving the real command."""

import asyncio
import re
from contextlib import asynccontextmanager

from lsprotocol import types as lsp
from pygls.uris import to_fs_path
from pytest_lsp import client_capabilities, make_test_lsp_client
from support import KOSUMI

COMMAND = (*KOSUMI, "lsp")


def units(text):
    return len(text.encode("utf-16-le")) // 2


def position(text, offset):
    *above, last = re.split("\r\n|\n", text[:offset])
    return lsp.Position(len(above), units(last))


def offset_of(text, at):
    lines = text.split("\n")
    before = lines[at.line].encode("utf-16-le")[: 2 * at.character].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: at.line]) + len(before)


@asynccontextmanager
async def editor(folder):
    client = make_test_lsp_client()
    await client.start_io(*COMMAND)
    try:
        capabilities = client_capabilities("visual-studio-code")
        capabilities.workspace.did_change_watched_files.dynamic_registration = False
        await client.initialize_session(
            lsp.InitializeParams(capabilities, root_uri=folder.as_uri())
        )
        yield Editor(client, folder)
        await client.shutdown_session()
    finally:
        if client._server.returncode is None:
            client._server.kill()
        await client.stop()


class Editor:
    """A place is given as the text around it, with ‸ at the cursor."""

    def __init__(self, client, folder):
        self.client, self.folder, self.texts, self._version = client, folder, {}, 0

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def text(self, name):
        return self.texts[name] if name in self.texts else (self.folder / name).read_text("utf-8")

    async def open(self, name, text=None):
        self.texts[name] = self.text(name) if text is None else text
        item = lsp.TextDocumentItem(self.uri(name), "kosumi", self._version, self.texts[name])
        self.client.diagnostics.pop(self.uri(name), None)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        return await self.diagnostics(name)

    async def edit(self, name, old, new):
        text, self._version = self.texts[name], self._version + 1
        start = text.index(old) if old else len(text)
        self.texts[name] = text[:start] + new + text[start + len(old) :]
        replaced = lsp.Range(position(text, start), position(text, start + len(old)))
        document = lsp.VersionedTextDocumentIdentifier(self._version, self.uri(name))
        change = lsp.TextDocumentContentChangePartial(replaced, new)
        self.client.diagnostics.pop(self.uri(name), None)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
        return await self.diagnostics(name)

    async def diagnostics(self, name):
        """Waits for some, and gives each as the text marked and the first line of its message."""
        async with asyncio.timeout(200):
            while self.uri(name) not in self.client.diagnostics:
                await self.client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        found = self.client.diagnostics[self.uri(name)]
        return [(self.marked(name, one.range), one.message.split("\n")[0]) for one in found]

    def marked(self, name, span):
        text = self.text(name)
        return text[offset_of(text, span.start) : offset_of(text, span.end)]

    async def ask(self, method, name, around=None, **more):
        """`method` follows "textDocument/"."""
        if around:
            text = self.text(name)
            more["position"] = position(
                text, text.index(around.replace("‸", "")) + around.index("‸")
            )
        method = f"textDocument/{method}"
        document = lsp.TextDocumentIdentifier(self.uri(name))
        params = lsp.METHOD_TO_TYPES[method][2](text_document=document, **more)
        return await self.client.protocol.send_request_async(method, params)

    async def places(self, method, name, around, **more):
        """Each as its file, its line from 1 and its text."""
        found = await self.ask(method, name, around, **more)
        named = [(self.name(one.uri), one.range) for one in found]
        return [(file, span.start.line + 1, self.marked(file, span)) for file, span in named]

    def name(self, uri):
        return to_fs_path(uri).removeprefix(f"{self.folder}/")

    def edited(self, name, edits):
        text = self.text(name)
        spans = [
            (offset_of(text, e.range.start), offset_of(text, e.range.end), e.new_text)
            for e in edits
        ]
        for start, end, new in sorted(spans, reverse=True):
            text = text[:start] + new + text[end:]
        return text

    async def renamed(self, name, around, new_name):
        """The new text of each file that changes."""
        edit = await self.ask("rename", name, around, new_name=new_name)
        return {
            self.name(uri): self.edited(self.name(uri), some) for uri, some in edit.changes.items()
        }
