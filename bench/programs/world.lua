-- A scripted game world: entities are tables with closures, vectors are values, events are strings.
local ENTITIES, FRAMES = 4000, 120

local seed = 1
local function random(bound)
    seed = (seed * 1103515245 + 12345) % 2147483648
    return seed // 65536 % bound + 1
end

local function add(a, b) return {x = a.x + b.x, y = a.y + b.y} end

local function spawn(id)
    local entity = {name = "entity_" .. id, life = random(40), inventory = {},
                    position = {x = 0, y = 0}, velocity = {x = random(9) - 5, y = random(9) - 5}}
    for slot = 1, random(8) do entity.inventory[slot] = {kind = random(50), count = random(9)} end
    function entity.describe()
        return ("%s at %d,%d"):format(entity.name, entity.position.x, entity.position.y)
    end
    return entity
end

local entities, sum = {}, 0
for i = 1, ENTITIES do entities[i] = spawn(i) end
for frame = 1, FRAMES do
    local events = {}
    for i, entity in ipairs(entities) do
        entity.position = add(entity.position, entity.velocity)
        entity.life = entity.life - 1
        if entity.life == 0 then
            events[#events + 1] = entity.describe()
            entities[i] = spawn(frame * ENTITIES + i)
        end
    end
    sum = sum + #table.concat(events, "\n")
end
print("checksum " .. sum)
