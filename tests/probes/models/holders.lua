-- Builds a random graph from $SEED, and notes each reference as it makes it. From those notes alone
-- it works out which references hold something, and writes those to the file "held". Object N is made
-- by the chunk "objectN". The collector is stopped, so objects that nothing holds are still there.
collectgarbage("stop")
math.randomseed(tonumber(os.getenv("SEED")))
local load, random = loadstring or load, math.random
local has_ephemerons = _VERSION ~= "Lua 5.1"
local COUNT = 120

function keep(kept)
  while true do kept = coroutine.yield() end
end

local MAKERS = {
  table = "local made = {} return made",
  closure = "local hud, menu local function made() return hud, menu end return made",
  coroutine = "local made = coroutine.create(keep) return made",
  userdata = "local made = io.tmpfile() made:close() return made",
  string = "local made = ('x'):rep(50) .. ... return made",
}
local KINDS = {"table", "table", "table", "table", "closure", "closure", "coroutine", "string"}
KINDS[#KINDS + 1] = not has_ephemerons and "userdata" or nil

local function build()
  local objects, kinds, modes, edges = {[0] = _G}, {[0] = "table"}, {[0] = ""}, {}
  for id = 1, COUNT do
    kinds[id] = KINDS[random(#KINDS)]
    objects[id] = load(MAKERS[kinds[id]], "=object" .. id)(id)
    modes[id] = kinds[id] == "table" and ({"k", "v", "kv"})[random(9)] or ""
    if modes[id] ~= "" then setmetatable(objects[id], {__mode = modes[id]}) end
    if kinds[id] == "coroutine" then coroutine.resume(objects[id]) end
  end

  -- A later reference in the same slot replaces the earlier one.
  local function note(from, slot, step, to, is_strong, key)
    edges[from .. " " .. slot] = is_strong and {from = from, step = step, to = to, key = key} or nil
  end
  for turn = 1, 3 * COUNT do
    local from, to, way = turn <= 4 and 0 or random(COUNT), random(COUNT), random(6)
    local holder, value, mode = objects[from], objects[to], modes[from]
    local keeps_values, key = not mode:find("v"), random(COUNT)
    if kinds[from] == "closure" then
      local name = debug.setupvalue(holder, way % 2 + 1, value)
      note(from, name, " → upvalue " .. name, to, true)
    elseif kinds[from] == "coroutine" then
      coroutine.resume(holder, value)
      note(from, "kept", " → local kept", to, true)
    elseif kinds[from] == "userdata" and kinds[to] == "table" then
      debug.setfenv(holder, value)
      note(from, "environment", " → environment", to, true)
    elseif kinds[from] ~= "table" then
    elseif way <= 2 or from == 0 then
      holder["field" .. way] = value
      note(from, "field" .. way, ".field" .. way, to, keeps_values)
    elseif way == 3 then
      holder[key % 3] = value
      note(from, key % 3, "[" .. key % 3 .. "]", to, keeps_values)
    elseif way == 4 and mode == "" and kinds[to] == "table" then
      setmetatable(holder, value)
      note(from, "metatable", " → metatable", to, true)
    elseif kinds[key] ~= "string" then
      rawset(holder, objects[key], value)
      note(from, "key" .. key, " → a key", key, not mode:find("k"))
      note(from, "value" .. key, "[a " .. type(objects[key]) .. "]", to, keeps_values,
        has_ephemerons and mode:find("k") and key)
    end
  end
  return edges
end

-- An object has a name for every path to it, and any of those can be checked against this file.
local function write_held(edges)
  local held, out = {[0] = true}, io.open("held", "w")
  repeat
    local found = false
    for slot, edge in pairs(edges) do
      if held[edge.from] and (not edge.key or held[edge.key]) then
        out:write(edge.from, "\t", edge.step, "\t", edge.to, "\n")
        held[edge.to], edges[slot], found = true, nil, true
      end
    end
  until not found
  out:close()
end

write_held(build())
