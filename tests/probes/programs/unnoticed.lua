-- Prints what a script can learn of hooks. The probe must change none of it.
local function show(...)
    local words = {}
    for i = 1, select("#", ...) do
        local value = select(i, ...)
        words[i] = type(value) == "function" and "function" or tostring(value)
    end
    print(table.concat(words, ","))
end

local function with_watchdog()
    local hook, mask, count = debug.gethook()
    show(hook, mask, count)
    debug.sethook(function() error("too slow", 0) end, "", 1000)
    show(debug.gethook())
    show(pcall(function() while true do end end))
    debug.sethook(hook, mask, count)
    show(debug.gethook())
    kept = {kept, 1, 2, 3, 4, 5, 6, 7, 8} -- after a watchdog
end

if jit then jit.off(true, true) end
with_watchdog()
local thread = coroutine.create(with_watchdog)
show(debug.gethook(thread))
show(coroutine.resume(thread))
show(pcall(debug.sethook, 1, 2, 3))
show(jit and jit.status())

-- A C function can return with too little of the stack left for a hook.
for count = 999960, 1000000, 10 do
    show(pcall(function() (table.unpack or unpack)({}, 1, count) end))
end

function play()
    return 0
end
