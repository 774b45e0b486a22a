listeners = {}

return {
    on = function(listener) table.insert(listeners, listener) end,
    emit = function(...)
        for _, listener in ipairs(listeners) do listener(...) end
    end,
}
