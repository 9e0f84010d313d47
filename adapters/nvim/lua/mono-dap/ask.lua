-- Values for configurations that the user is asked for. nvim-dap calls these in a coroutine.
local M = {}

local PROGRAM_DEPTH = 6

local function abort(reason)
  if reason then
    vim.notify("mono-dap: " .. reason, vim.log.levels.WARN)
  end
  return require("dap").ABORT
end

--- Calls a vim.ui function, which may answer at once or later, and waits for the answer.
local function await(ui, ...)
  local thread, arguments = coroutine.running(), { ... }
  table.insert(arguments, vim.schedule_wrap(function(answer) coroutine.resume(thread, answer) end))
  ui(unpack(arguments))
  return coroutine.yield()
end

local function file(prompt)
  local path = await(vim.ui.input, { prompt = prompt, completion = "file" })
  if not path or path == "" then
    return abort()
  end
  return vim.fn.fnamemodify(path, ":p")
end

local function read(path)
  local handle = io.open(path, "rb")
  if not handle then
    return ""
  end
  local text = handle:read("*a")
  handle:close()
  return text or ""
end

--- The .exe under the working directory, or a choice if there are several, or a path if there is none.
function M.program()
  local function is_searched(folder)
    local name = vim.fs.basename(folder)
    return not (name:match("^%.") or vim.list_contains({ "obj", "packages", "node_modules" }, name))
  end
  local found = {}
  for path, kind in vim.fs.dir(vim.fn.getcwd(), { depth = PROGRAM_DEPTH, skip = is_searched }) do
    if kind ~= "directory" and path:match("%.exe$") then
      table.insert(found, path)
    end
  end
  if #found == 0 then
    return file("Program (.exe): ")
  end
  table.sort(found)
  local path = #found == 1 and found[1] or await(vim.ui.select, found, { prompt = "Program" })
  return path and vim.fs.joinpath(vim.fn.getcwd(), path) or abort()
end

function M.arguments()
  local text = await(vim.ui.input, { prompt = "Arguments: " })
  return text and require("dap.utils").splitstr(text) or abort()
end

function M.port()
  local text = await(vim.ui.input, { prompt = "Port of the debugger agent: ", default = "55555" })
  if not text then
    return abort()
  end
  local port = tonumber(text:match("^%s*(%d+)%s*$") or "")
  return port and port <= 65535 and port or abort(("%q is not a port: give a number up to 65535."):format(text))
end

function M.core()
  return file("Core file: ")
end

--- One of the processes that run Mono, as their executable or as a library. The newest comes first.
function M.process()
  local found = {}
  for name in vim.fs.dir("/proc") do
    local folder = "/proc/" .. name
    local executable = name:match("^%d+$") and vim.uv.fs_readlink(folder .. "/exe")
    if executable and (executable:match("/mono[^/]*$") or read(folder .. "/maps"):find("/libmono", 1, true)) then
      local command = vim.trim((read(folder .. "/cmdline"):gsub("[%z\n]", " ")))
      table.insert(found, { pid = tonumber(name), command = command })
    end
  end
  if #found == 0 then
    return abort("No Mono process of yours is running: start the program first.")
  end
  table.sort(found, function(a, b) return a.pid > b.pid end)
  local process = await(vim.ui.select, found, {
    prompt = "Mono process",
    format_item = function(each) return ("%d  %s"):format(each.pid, each.command) end,
  })
  return process and process.pid or abort()
end

return M
