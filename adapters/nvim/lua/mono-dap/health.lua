-- :checkhealth mono-dap
local M = {}

local DOCTOR_MILLISECONDS = 120000
local LEVELS = { ok = "ok", warning = "warn", error = "error", skipped = "info" }

local function check_neovim(plugin)
  local found, dap = pcall(require, "dap")
  if not found then
    vim.health.error(plugin.NO_NVIM_DAP)
  elseif dap.adapters.mono then
    vim.health.ok("nvim-dap has the adapter `mono`.")
  else
    vim.health.error('nvim-dap has no adapter `mono`: call require("mono-dap").setup().')
  end
end

local function check_machine(plugin)
  local problem = plugin.command_problem()
  if problem then
    vim.health.error(problem)
    return
  end
  local command = vim.list_extend(vim.deepcopy(plugin.options.command), { "doctor", "--json" })
  local result = vim.system(command, { text = true }):wait(DOCTOR_MILLISECONDS)
  local parsed, report = pcall(vim.json.decode, result.stdout)
  if not (parsed and type(report) == "table" and report.checks) then
    local message = "`%s` gave no report: check `command`, or install mono-dap again.\n%s"
    vim.health.error(message:format(table.concat(command, " "), result.stderr or ""))
    return
  end
  for _, each in ipairs(report.checks) do
    vim.health[LEVELS[each.status]](each.name .. ": " .. each.message)
  end
end

function M.check()
  local plugin = require("mono-dap")
  vim.health.start("Neovim")
  check_neovim(plugin)
  vim.health.start("mono-dap doctor")
  check_machine(plugin)
end

return M
