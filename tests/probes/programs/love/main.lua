-- Plays a level for each line of its input. Each leaks table entries and a canvas.
local history, canvases, frames = {}, {}, 0

love.window.setMode(320, 240, {vsync = 0})
io.stdout:setvbuf("no")
print(io.open("/proc/self/stat"):read("*n"))

function love.update()
    if frames % 60 == 0 then
        collectgarbage()
        if frames > 0 then print(#history) end
        if not io.read() then return love.event.quit() end
        if os.getenv("LEAK_CANVASES") then
            canvases[#canvases + 1] = love.graphics.newCanvas(512, 512)
        end
    end
    frames = frames + 1
    for _ = 1, 50 do
        history[#history + 1] = {frame = frames, x = 1, y = 2} -- the leak
    end
end

function love.draw()
    love.graphics.print("frame " .. frames)
end
