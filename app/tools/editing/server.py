"""The language server: the protocol's requests, answered by the modules beside this one."""

import gc
import re
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

from kosumi.app.tools.editing import completion, navigation, symbols
from kosumi.app.tools.editing.documents import Documents
from kosumi.app.tools.editing.formatting import formatted
from kosumi.app.tools.editing.hover import hover
from kosumi.app.tools.editing.kinds import SUFFIXES, is_foreign_xml
from kosumi.app.tools.editing.publishing import Publisher
from kosumi.app.tools.editing.symbols import Mention
from kosumi.app.tools.editing.vocabulary import columns_of, signature
from kosumi.app.tools.editing.workspace import Workspace
from kosumi.base.containers import by_first
from kosumi.base.errors import KosumiError, did_you_mean
from kosumi.base.limits import Limits

_OFFER_KINDS = {
    symbols.RELATION: lsp.CompletionItemKind.Struct,
    symbols.VARIABLE: lsp.CompletionItemKind.Variable,
    symbols.TYPE: lsp.CompletionItemKind.TypeParameter,
    symbols.FUNCTOR: lsp.CompletionItemKind.Function,
    symbols.COMPONENT: lsp.CompletionItemKind.Class,
    symbols.MACRO: lsp.CompletionItemKind.Constant,
    symbols.FILE: lsp.CompletionItemKind.File,
    completion.KEYWORD: lsp.CompletionItemKind.Keyword,
}
_OUTLINE_KINDS = {
    symbols.RELATION: lsp.SymbolKind.Struct,
    symbols.TYPE: lsp.SymbolKind.TypeParameter,
    symbols.FUNCTOR: lsp.SymbolKind.Function,
    symbols.ALIAS: lsp.SymbolKind.Module,
    symbols.COMPONENT: lsp.SymbolKind.Class,
    symbols.INSTANCE: lsp.SymbolKind.Object,
    symbols.MACRO: lsp.SymbolKind.Constant,
    symbols.FUZZY_VARIABLE: lsp.SymbolKind.Enum,
    symbols.FUZZY_TERM: lsp.SymbolKind.EnumMember,
}
_Handler = Callable[["EditorServer", Any], Any]
_handlers: list[tuple[str, object, _Handler]] = []


class _Lifecycle(LanguageServerProtocol):
    """Refuses a request that comes before `initialize` or after `shutdown`, as pygls does not."""

    phase = ""  # The last of those two that has come.

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", None)
        is_open = self.phase == lsp.INITIALIZE
        is_due = not self.phase if method == lsp.INITIALIZE else is_open
        if is_due or method in (None, lsp.EXIT):
            self.phase = method if method in (lsp.INITIALIZE, lsp.SHUTDOWN) else self.phase
            super().handle_message(message)
        elif hasattr(message, "id"):
            codes = lsp.ErrorCodes
            code = codes.InvalidRequest if self.phase else codes.ServerNotInitialized
            when = f"after {self.phase}" if self.phase else f"before {lsp.INITIALIZE}"
            self._send_response(message.id, None, lsp.ResponseError(code, f"{method} came {when}"))


def serve(limits: Limits) -> bool:
    """Until the editor leaves. True if it asked for a shutdown first, as it should."""
    server = EditorServer(limits)
    with open(sys.stdout.fileno(), "wb", closefd=False) as out:  # pygls closes what it is given.
        server.start_io(stdout=out)
    return isinstance(server.protocol, _Lifecycle) and server.protocol.phase == lsp.SHUTDOWN


class EditorServer(LanguageServer):
    def __init__(self, limits: Limits) -> None:
        super().__init__("kosumi", version("kosumi"), protocol_cls=_Lifecycle)
        self.sources = Workspace(limits=limits)
        self.documents = Documents(self.sources)
        self.publisher = Publisher(self.documents, self.text_document_publish_diagnostics)
        for method, options, handler in _handlers:
            self.feature(method, options)(self._guarded(handler))

    def _guarded(self, handler: _Handler) -> Callable[[Any], Any]:
        def answer(params: Any) -> Any:
            try:
                return handler(self, params)
            except KosumiError:  # The diagnostics say what is wrong with the file.
                return None
            except navigation.RefusalError as refusal:
                raise JsonRpcException(str(refusal), lsp.LSPErrorCodes.RequestFailed) from None

        return answer

    def mention(self, params: Any) -> Mention | None:
        place = self.documents.located(params.text_document.uri, params.position)
        return navigation.mention_at(self.sources, *place)

    def client_can(self, capability: str) -> bool:
        found: object = self.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return bool(found)


def _on(method: str, options: object = None) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        _handlers.append((method, options, handler))
        return handler

    return register


@_on(lsp.INITIALIZE)
def _initialize(server: EditorServer, params: lsp.InitializeParams) -> None:
    encoding = server.workspace.position_encoding or "utf-16"
    server.documents.encoding = lsp.PositionEncodingKind(encoding).value
    _take_folders(server, params)
    gc.freeze()


@_on(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _take_folders(server: EditorServer, _: object) -> None:
    known = server.workspace
    uris = [*known.folders] or filter(None, [known.root_uri])
    server.sources.folders = [server.documents.path(uri) for uri in uris]
    server.documents.reread()


@_on(lsp.INITIALIZED)
def _watch_files(server: EditorServer, _: object) -> None:
    if server.client_can("workspace.did_change_watched_files.dynamic_registration"):
        pattern = "**/*.{" + ",".join(suffix[1:] for suffix in SUFFIXES) + "}"
        options = {"watchers": [{"globPattern": pattern}]}
        watch = lsp.Registration("sources", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(lsp.RegistrationParams([watch]))


@_on(lsp.TEXT_DOCUMENT_DID_OPEN)
def _open(server: EditorServer, params: lsp.DidOpenTextDocumentParams) -> None:
    opened = params.text_document
    server.documents.reread()
    server.publisher.refresh(server.documents.put(opened.uri, opened.text, opened.version))


@_on(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _change(server: EditorServer, params: lsp.DidChangeTextDocumentParams) -> None:
    server.publisher.refresh(server.documents.change(params))


@_on(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _close(server: EditorServer, params: lsp.DidCloseTextDocumentParams) -> None:
    server.documents.close(params.text_document.uri)
    server.publisher.refresh()


@_on(lsp.TEXT_DOCUMENT_DID_SAVE)
@_on(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _reread(server: EditorServer, _: object) -> None:
    server.documents.reread()
    server.publisher.refresh()


@_on(lsp.TEXT_DOCUMENT_HOVER)
def _hover(server: EditorServer, params: lsp.HoverParams) -> lsp.Hover | None:
    if (at := server.mention(params)) and (text := hover(server.sources, at)):
        content = lsp.MarkupContent(lsp.MarkupKind.Markdown, text)
        return lsp.Hover(content, server.documents.location(at).range)
    return None


@_on(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(server: EditorServer, params: lsp.DefinitionParams) -> list[lsp.Location]:
    found = navigation.definitions(server.sources, at) if (at := server.mention(params)) else []
    return [server.documents.location(one) for one in found]


@_on(lsp.TEXT_DOCUMENT_REFERENCES)
def _references(server: EditorServer, params: lsp.ReferenceParams) -> list[lsp.Location]:
    found = navigation.references(server.sources, at) if (at := server.mention(params)) else []
    wanted = (one for one in found if params.context.include_declaration or not one.defines)
    return [server.documents.location(one) for one in wanted]


@_on(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(server: EditorServer, params: lsp.PrepareRenameParams) -> lsp.Range | None:
    if at := server.mention(params):
        navigation.require_renamable(at.symbol)
    return at and server.documents.location(at).range


@_on(lsp.TEXT_DOCUMENT_RENAME, lsp.RenameOptions(prepare_provider=True))
def _rename(server: EditorServer, params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    if not (at := server.mention(params)):
        return None
    server.documents.reread()
    edits, warning = navigation.rename(server.sources, at, params.new_name)
    if warning:
        server.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Warning, warning))
    placed = ((server.documents.location(mention), text) for mention, text in edits)
    return lsp.WorkspaceEdit(
        by_first((at.uri, lsp.TextEdit(at.range, text)) for at, text in placed)
    )


@_on(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=list('."{>/@')))
def _complete(server: EditorServer, params: lsp.CompletionParams) -> lsp.CompletionList:
    path, line, column = server.documents.located(params.text_document.uri, params.position)
    typed, offers = completion.complete(server.sources, path, line, column)
    replaced = server.documents.range(path, line, max(column - typed, 0), column)
    has_brackets = re.match(r"[\w?.]*\(", server.documents.line(path, line)[column:])
    fills_in = server.client_can("text_document.completion.completion_item.snippet_support")
    items = []
    for offer in offers:
        edit = lsp.TextEdit(replaced, offer.text)
        kind = _OFFER_KINDS.get(offer.kind, lsp.CompletionItemKind.EnumMember)
        items.append(lsp.CompletionItem(offer.text, kind=kind, detail=offer.detail, text_edit=edit))
        if offer.columns is not None and fills_in and not has_brackets:
            names = (re.sub(r"\W", "_", name) for name in offer.columns)
            edit.new_text += f"({', '.join(f'${{{i}:{n}}}' for i, n in enumerate(names, 1))})"
            items[-1].insert_text_format = lsp.InsertTextFormat.Snippet
    return lsp.CompletionList(False, items)


@_on(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(trigger_characters=["(", ","]))
def _signature(server: EditorServer, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    path, line, column = server.documents.located(params.text_document.uri, params.position)
    call = completion.open_call(server.sources, path, line, column)
    if call and (relation := server.sources.program_of(path).relations.get(call[0])):
        columns = [lsp.ParameterInformation(label) for label in columns_of(relation)]
        shown = lsp.SignatureInformation(signature(relation), parameters=columns)
        return lsp.SignatureHelp([shown], 0, call[1])
    return None


@_on(lsp.TEXT_DOCUMENT_FORMATTING)
def _format(server: EditorServer, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    path = server.documents.path(params.text_document.uri)
    if (old := server.documents.texts.get(path)) is None or is_foreign_xml(path, old):
        return []
    new = formatted(old.removeprefix("\ufeff"), path)
    return [lsp.TextEdit(server.documents.whole(path), new)] * (new != old.removeprefix("\ufeff"))


@_on(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(server: EditorServer, params: lsp.DocumentSymbolParams) -> list[lsp.SymbolInformation]:
    found = navigation.outline(server.sources, server.documents.path(params.text_document.uri))
    return [
        lsp.SymbolInformation(
            server.documents.location(one),
            one.symbol.name,
            _OUTLINE_KINDS[one.symbol.kind],
            container_name=one.symbol.within or None,
        )
        for one in found
    ]


@_on(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix]))
def _fix_spelling(server: EditorServer, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    uri, actions = params.text_document.uri, []
    for problem in params.context.diagnostics:
        path, line, column = server.documents.located(uri, problem.range.start)
        cause, _, hint = str(problem.message).rpartition("\n")
        right, text = hint.partition("'")[2].rpartition("'")[0], server.documents.line(path, line)
        # The misspelling is the name in the cause for which the same hint would be given.
        names = [*re.findall("'(.+?)'", cause), *cause.split()]
        wrong = next((n for n in names if n != right and did_you_mean(n, [right]) == hint), None)
        pattern = re.compile(rf"(?<!\w){re.escape(wrong or '')}(?!\w)")
        if wrong and hint and (at := pattern.search(text, column)):
            edit = lsp.TextEdit(server.documents.range(path, line, *at.span()), right)
            title, fix = f"Change to '{right}'", lsp.WorkspaceEdit({uri: [edit]})
            actions.append(lsp.CodeAction(title, lsp.CodeActionKind.QuickFix, [problem], edit=fix))
    return actions
