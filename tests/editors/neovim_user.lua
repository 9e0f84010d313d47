-- What a user does in Neovim, for the scripts of test_neovim.py. They fill in `seen`.
local M = { seen = { notices = {}, offered = {} } }

vim.notify = function(message) table.insert(M.seen.notices, message) end

function M.wait(what, condition)
  if not vim.wait(30000, condition, 10) then
    error(("No %s; seen: %s"):format(what, vim.inspect(M.seen)))
  end
end

--- Replies to the coming prompts: with the text to type, the start of the item to choose, or false to cancel.
function M.answer(...)
  M.answers = { ... }
  vim.ui.input = function(_, done) done(table.remove(M.answers, 1) or nil) end
  vim.ui.select = function(items, options, done)
    local labels, wanted = vim.tbl_map(options.format_item or tostring, items), table.remove(M.answers, 1)
    table.insert(M.seen.offered, labels)
    for index, label in ipairs(labels) do
      if wanted and vim.startswith(label, wanted) then
        return vim.schedule(function() done(items[index], index) end)
      end
    end
    done(nil)
  end
end

function M.break_at(path, line)
  vim.cmd.edit(vim.fn.fnameescape(path))
  vim.api.nvim_win_set_cursor(0, { line, 0 })
  require("dap").toggle_breakpoint()
end

--- Does something, waits for the stop that follows, and tells where the cursor is and what the locals are.
function M.stop_after(action)
  local dap = require("dap")
  local function frame() return dap.session() and dap.session().current_frame end
  local before = frame()
  action()
  M.wait("stop", function()
    local now = frame()
    return now and now ~= before and now.scopes and now.scopes[1].variables ~= nil
  end)
  local locals = vim.empty_dict()
  for _, variable in ipairs(frame().scopes[1].variables) do
    locals[variable.name] = variable.value
  end
  return { file = vim.fn.expand("%:t"), line = vim.fn.line("."), locals = locals }
end

function M.request(command, arguments)
  local answered, failure, body
  require("dap").session():request(command, arguments, function(err, result)
    answered, failure, body = true, err, result
  end)
  M.wait("answer to " .. command, function() return answered end)
  assert(not failure, vim.inspect(failure))
  return body
end

function M.end_after(action)
  local dap = require("dap")
  dap.listeners.before.event_exited.user = function(_, body) M.seen.exit_code = body.exitCode end
  action()
  M.wait("end", function() return dap.session() == nil end)
end

function M.text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n")
end

function M.health()
  vim.cmd("checkhealth mono-dap")
  M.wait("report", function() return vim.bo.filetype == "checkhealth" end)
  return M.text_of(0)
end

return M
