-- Turn the plain Markdown that reads well in Jupyter into the site's markup.

local function anchor(text)
  local kind, number = text:match("^(%u%l+)[%s\u{a0}]+(%d+%.%d+%.%d+)")
  return kind and kind:lower():gsub("ies$", "y"):gsub("s$", "") .. "-" .. number
end

-- A quotation that opens with "Theorem 1.3.2" is that theorem's box.
function BlockQuote(quote)
  local id = anchor(pandoc.utils.stringify(quote))
  if id then
    return pandoc.Div(quote.content, pandoc.Attr(id, { "result" }))
  end
end

-- A link that reads "Theorem 1.3.2" leads to the box. Jupyter's anchors keep their capitals.
function Link(link)
  local file, fragment = link.target:match("^([^#:]*)#(.*)$")
  local id = anchor(pandoc.utils.stringify(link))
  if file then
    link.target = file .. "#" .. fragment:lower()
  elseif id and link.target:match("%.ipynb$") then
    link.target = link.target .. "#" .. id
  end
  return link
end

-- A single printed line may wrap. Several lines may be columns, which have to scroll.
function CodeBlock(block)
  if #block.classes == 0 and not block.text:find("\n") then
    block.classes:insert("sentence")
    return block
  end
end

-- A table takes the widths of its content, and scrolls by itself on a narrow screen.
function Table(grid)
  for _, column in ipairs(grid.colspecs) do
    column[2] = nil
  end
  return pandoc.Div(grid, pandoc.Attr("", { "table-responsive" }))
end
