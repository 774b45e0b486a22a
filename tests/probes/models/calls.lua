-- Makes random calls from $SEED: plain, tail, protected and failing ones, through C and in
-- coroutines. Here and there the chunk "leafN" makes a table, and writes its stack, as the debug
-- library gives it, to the file "stacks".
math.randomseed(tonumber(os.getenv("SEED")))
local load, random = loadstring or load, math.random
local out, leaves, go = io.open("stacks", "w"), 0, nil
kept = {}

function write_stack(name)
  out:write(name)
  for level = 3, math.huge do
    local caller = debug.getinfo(level, "Sl")
    if not caller then break end
    if caller.currentline > 0 then out:write(" ", caller.source:sub(2), ":", caller.currentline) end
  end
  out:write("\n")
end

local function leaf()
  leaves = leaves + 1
  load("local made = {} kept[made] = 1 write_stack(...)", "=leaf" .. leaves)("leaf" .. leaves)
end

local function recurse(times, depth)
  if times > 0 then recurse(times - 1, depth) else go(depth) end
  if times % 20 == 1 then leaf() end
end

local ways = {
  function(depth) go(depth) leaf() end,
  function(depth) go(depth) go(depth) end,
  function(depth) return go(depth) end,
  function(...) go(...) leaf() end,
  function(depth) pcall(function() go(depth) error("failed") end) leaf() end,
  function(depth) return pcall(go, depth) end,
  function(depth) string.gsub("a", ".", function() go(depth) end) end,
  function(depth) return setmetatable({}, {__index = function() go(depth) end}).missing end,
  function(depth) recurse(random(8) == 1 and 150 or 3, depth) end,
  function(depth)
    local resume = coroutine.wrap(function() go(depth) coroutine.yield() leaf() end)
    resume() leaf()
    resume()
  end,
}

function go(depth)
  if depth == 0 then return leaf() end
  ways[random(#ways)](depth - 1)
end

for _ = 1, 12 do go(5) end
out:close()
