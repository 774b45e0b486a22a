-- Tables, coroutines, errors and finalizers until the file "stop" exists. With an argument, on
-- LuaJIT, it crashes in native code.
local function round()
  local sum, enemies = 0, {}
  local spawn = coroutine.wrap(function()
    for i = 1, 2000 do coroutine.yield({name = "enemy " .. i, health = i}) end
  end)
  for i = 1, 2000 do enemies[i] = setmetatable(spawn(), {__gc = function() end}) end
  for _, enemy in ipairs(enemies) do
    sum = sum + #enemy.name + enemy.health
    if enemy.health % 100 == 0 and not pcall(function() return enemy.target.health end) then
      sum = sum + 5
    end
  end
  collectgarbage()
  return sum
end

local first, wrong = round(), 0
if arg[1] then require("ffi").cast("int *", 0x40)[0] = 1 end
print("ready")
io.stdout:flush()
repeat
  if round() ~= first then wrong = wrong + 1 end
until io.open("stop")
print("sum " .. first .. ", wrong " .. wrong)
