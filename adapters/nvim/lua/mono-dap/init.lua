-- Registers mono-dap with nvim-dap.
local M = {}

--- The options in force, which :checkhealth reads too.
M.options = { command = { "mono-dap" }, filetypes = { "cs", "vb", "fsharp" } }

M.NO_NVIM_DAP = "nvim-dap is not installed: add the plugin mfussenegger/nvim-dap and load it first."

--- Why the adapter cannot be started, or nil.
function M.command_problem()
  local program = M.options.command[1]
  if vim.fn.executable(program) == 0 then
    return ("Cannot find %s: install mono-dap on PATH, or give setup() its path as `command`."):format(program)
  end
end

local function adapter(start)
  local problem = M.command_problem()
  if problem then
    vim.notify(problem, vim.log.levels.ERROR)
    return
  end
  local command = M.options.command
  start({ type = "executable", id = "mono", command = command[1], args = vim.list_slice(command, 2) })
end

local function configurations()
  local ask = require("mono-dap.ask")
  local function launch(name, more)
    local base = { name = name, type = "mono", request = "launch", cwd = "${workspaceFolder}" }
    return vim.tbl_extend("force", base, { program = ask.program }, more)
  end
  local function attach(name, more)
    return vim.tbl_extend("force", { name = name, type = "mono", request = "attach", cwd = "${workspaceFolder}" }, more)
  end
  -- nvim-dap would ask for the two in any order.
  local function program_then_arguments(configuration)
    local program = ask.program()
    local args = program ~= require("dap").ABORT and ask.arguments() or nil
    return vim.tbl_extend("force", configuration, { program = program, args = args })
  end
  local in_terminal = launch("Mono: launch in a terminal", { console = "integratedTerminal" })
  return {
    launch("Mono: launch", {}),
    setmetatable(in_terminal, { __call = program_then_arguments }),
    launch("Mono: launch with native code", { engine = "mixed" }),
    attach("Mono: attach to a port", { port = ask.port }),
    attach("Mono: attach to a process", { processId = ask.process }),
    attach("Mono: open a core file", { coreFile = ask.core }),
  }
end

--- Registers the adapter `mono`, and adds configurations after the user's own. It may be called again.
---@param options? { command?: string|string[], filetypes?: string[] }
function M.setup(options)
  M.options = vim.tbl_extend("force", M.options, options or {})
  if type(M.options.command) == "string" then
    M.options.command = { vim.fs.normalize(M.options.command) }
  end
  local found, dap = pcall(require, "dap")
  if not found then
    vim.notify("mono-dap: " .. M.NO_NVIM_DAP, vim.log.levels.ERROR)
    return
  end
  dap.adapters.mono = adapter
  for _, filetype in ipairs(M.options.filetypes) do
    local list = dap.configurations[filetype] or {}
    for _, ours in ipairs(configurations()) do
      if not vim.iter(list):any(function(each) return each.name == ours.name end) then
        table.insert(list, ours)
      end
    end
    dap.configurations[filetype] = list
  end
end

return M
