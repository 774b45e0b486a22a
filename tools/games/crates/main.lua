-- A LOVE scene for tools/run-game: drops crates into a bowl and prints where they end up.
local physics = love.physics
local MOST_CRATES = 200
-- A short game still destroys crates for its last 100 frames.
local FRAMES = (os.getenv("GAME_SHORT") or "") ~= "" and 300 or 900

local world = physics.newWorld(0, 300)
local crates, frame = {}, 0

physics.newFixture(physics.newBody(world),
                   physics.newChainShape(false, 0, 0, 60, 220, 260, 220, 320, 0))
love.window.setMode(320, 240, {vsync = 0})

local function drop_crate()
    local body = physics.newBody(world, 60 + frame * 37 % 200, 0, "dynamic")
    local fixture = physics.newFixture(body, physics.newRectangleShape(8, 8))
    table.insert(crates, {body = body, shape = fixture:getShape()})
    if #crates > MOST_CRATES then table.remove(crates, 1).body:destroy() end
end

function love.update()
    frame = frame + 1
    drop_crate()
    world:update(1 / 60)
    if frame == FRAMES then
        for _, crate in ipairs(crates) do print("crate", crate.body:getPosition()) end
        love.event.quit()
    end
end

function love.draw()
    for _, crate in ipairs(crates) do
        love.graphics.polygon("fill", crate.body:getWorldPoints(crate.shape:getPoints()))
    end
end
