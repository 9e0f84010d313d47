"""A server that runs in lldb's own Python, the only one that can be trusted to import `lldb`.

It may use nothing but the standard library, in whatever version lldb was built with. A request is a JSON
line `[number, name, arguments]`, answered by `["reply", number, result]` or `["error", number, reason]`;
number 0 wants no reply. Any other line is an event. While the process runs, requests wait.
"""
