-- Plays a level for each line of its input. Each level's HUD listens for events, and never stops.
local events = require "events"
local frames = 0

love.window.setMode(320, 240, {vsync = 0})
io.stdout:setvbuf("no")
print(io.open("/proc/self/stat"):read("*n"))

local function load_level()
    local hud = {score = 0} -- the hud
    hud.icon = love.graphics.newImage(love.image.newImageData(256, 256)) -- the image
    events.on(function(points) hud.score = hud.score + points end) -- the listener
end

function love.update()
    if frames % 5 == 0 then
        collectgarbage()
        if frames > 0 then print(frames) end
        if not io.read() then return love.event.quit() end
        load_level()
    end
    frames = frames + 1
    events.emit(1)
end
