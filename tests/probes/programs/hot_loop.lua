-- Each level runs a loop that LuaJIT compiles, and returns how many traces there are.
local util, kept = require("jit.util"), {}

function play()
    for _ = 1, 30000 do
        kept = {kept} -- the leak
    end
    local traces = 0
    while util.traceinfo(traces + 1) do traces = traces + 1 end
    assert(jit.status() and collectgarbage("setstepmul", 200) == 200)
    return traces
end
