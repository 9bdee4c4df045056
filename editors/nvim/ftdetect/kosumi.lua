vim.filetype.add({
  extension = { dl = "kosumi", fml = "xml.fml", owl = "xml.owl", owx = "xml.owl", ttl = "turtle" },
})
