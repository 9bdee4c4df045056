return {
  cmd = { "kosumi", "lsp" },
  filetypes = { "kosumi", "xml.fml", "xml.owl", "turtle" },
  root_markers = { "main.dl", ".git" },
}
