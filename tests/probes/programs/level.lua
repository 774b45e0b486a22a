-- Each level leaks in three places, and makes garbage in a fourth.
local history, replies, names = {}, {}, {}

local function twice(number)
    return 2 * number
end

local talk = coroutine.wrap(function()
    while true do
        replies[#replies + 1] = {1, 2, 3, 4} -- in a coroutine
        coroutine.yield()
    end
end)

function play()
    local sum = 0
    for frame = 1, 2000 do
        local position = {x = frame, y = -frame} -- garbage
        sum = sum + position.x
        history[#history + 1] = {twice(frame), 2, 3, 4, 5, 6, 7, 8} -- the leak
        if frame % 4 == 0 then talk() end
        if frame % 10 == 0 then
            names[#names + 1] = twice(#names) .. string.rep("x", 60) -- after a call
        end
    end
    return sum + #history + #replies + #names
end
